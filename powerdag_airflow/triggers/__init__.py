"""What waits in the triggerer, so that a waiting node holds no worker slot."""
