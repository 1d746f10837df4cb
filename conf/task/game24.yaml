defaults:
  - default
  - _self_

title: Game of 24
explanations:
  steps: >-
    The model is given four numbers. The last line of its reply must combine each of them once into
    24, with +, -, * and /.
  outcomes: >-
    Two correct expressions are distinct outcomes unless they differ only in the order and grouping
    of their sums and products, and VTC is a count of expressions.
statuses:
  no_expression: The last line is not an expression that the four basic operations can work out.
  other_numbers: The expression does not use each of the four numbers exactly once.
  not_24: The expression's value is not 24.
