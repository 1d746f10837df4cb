defaults:
  - bootstrap
  - reading
  - _self_

unit: outcomes # or one of the draws' `units`, such as surface
