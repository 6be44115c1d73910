// A work-item runs one chunk of one column.
const long item = group * get_local_size(0) + thread, i = item / n, j = item % n;
if (i < m) {
  const long end = min((i + 1) * split_length, inner);
  long k = i * split_length;
  $REAL value;
  @a
  while (true) {
    if ($STORE_EACH || k + 1 == end) {
      @store
    }
    if (++k == end) break;
    const $REAL total = value;
    @result
  }
}
