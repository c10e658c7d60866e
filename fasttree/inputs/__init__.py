"""Tables, labels and weights as users have them, checked and turned into numbers.

X passes through three packages in order, and none of them imports a later one:

containers  recognise what holds the rows, and hand out its columns as they are
columns     read one such column into NumPy arrays, a `Vector`
types       infer the column's `ColumnType`, or convert it to the one that a model learnt

`reading` runs those steps and returns a `Table`. `targets` reads y and the weights, and `training`
joins them with the table as `Examples`.
"""
