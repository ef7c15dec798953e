# ruff: noqa
# fmt: off
# type: ignore
class T:
    nu_slope=1.0; nu_curve=0.3; nu_dir=3.0; harm=0; tol=0.3
    iters=refines=sweeps=0
    heats=((0,10),(3,3),(8,1)); wild=4.0; scout_k=10; scout_shrink=1.0
    breaks=16; share=0.8; order=1; decay=3.0; two=None; count=7; most_count=34; cramped=0.65
    reach=1.25; rshare=0.5
    ridge_cost=6.0; curve_cost=1.0; any_curve=3.0; linear_cost=2.0; robust=1
    pathA=1; pathB=1; patA=2; patB=1; giveup=1e9; rival=4; back=1; held=4
    margin=0.0; tailpow=1; ranks=0; temp=20.; tails=1
    polish=0.03; mix=(False,True); rank_share=0.8
    trim=1
