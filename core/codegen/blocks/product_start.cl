const long across = (n + $COLUMNS - 1) / $COLUMNS, down = (m + $ROWS - 1) / $ROWS;
const long j0 = group % across * $COLUMNS, i0 = group / across % down * $ROWS;
const long batch = group / across / down % batches, split = group / across / down / batches;
long k_begin = split * split_length, k_end = min(k_begin + split_length, inner);
@narrow
