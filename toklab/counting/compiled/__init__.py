"""The fast path: each distinct piece of text is encoded once, by compiled code where it applies.

`pieces` finds the distinct pieces. A `pipeline` encodes them with `splitters` and `models`, whose
inner loops are the `kernels`. `compiling` turns those into machine code, `self_test` tries it, and
`native` runs it.
"""
