defaults:
  - bootstrap
  - _self_

name: null # the folder's name
description: "" # whose draws these are; it heads every table
