"""What is built on the queue, a folder for each. `table` is how the queue reaches them."""
