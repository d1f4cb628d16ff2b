"""What needs a person: the queue, labels and sign-offs."""
