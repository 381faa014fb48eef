"""Workers: which work each may take, and the commit that its loop repeats."""
