"""What a fit says about each variable: whether it matters, how much, and in what way."""

from pypoly.pursuit.effects.curves import Effect, effect
from pypoly.pursuit.effects.margins import MarginalEffects, marginal_effects
from pypoly.pursuit.effects.table import anova, importance

__all__ = ["Effect", "MarginalEffects", "anova", "effect", "importance", "marginal_effects"]
