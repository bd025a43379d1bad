"""The compiled loops over levels. They read and write arrays that their callers own, and allocate nothing."""
