"""Which tokenizer should I build? Train candidates, measure them and recommend one."""
