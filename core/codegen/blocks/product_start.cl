const long across = (n + $TILE - 1) / $TILE, down = (m + $TILE - 1) / $TILE;
const long j0 = group % across * $TILE, i0 = group / across % down * $TILE;
const long batch = group / across / down % batches, split = group / across / down / batches;
long k_begin = split * split_length, k_end = min(k_begin + split_length, inner);
@narrow
