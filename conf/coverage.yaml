defaults:
  - bootstrap
  - _self_
