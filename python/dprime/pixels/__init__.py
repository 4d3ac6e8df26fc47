"""Places in images, and the operations of the core on stacks of them."""
