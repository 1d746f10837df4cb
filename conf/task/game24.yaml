defaults:
  - default
  - _self_

title: Game of 24
statuses:
  no_expression: The last line is not an expression that the four basic operations can work out.
  other_numbers: The expression does not use each of the four numbers exactly once.
  not_24: The expression's value is not 24.
