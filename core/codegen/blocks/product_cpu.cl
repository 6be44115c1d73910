// One work-item packs both operands of a tile, then sums four rows of eight columns at a time.
@product_start
local $REAL a[$ROWS][$STEPS], b[$STEPS][$COLUMNS], sums[$ROWS][$COLUMNS];
const int rows = min(m - i0, (long)$ROWS), columns = min(n - j0, (long)$COLUMNS);
for (int e = 0; e < $ROWS * $COLUMNS; ++e) sums[e / $COLUMNS][e % $COLUMNS] = 0;
for (long k0 = k_begin; k0 < k_end; k0 += $STEPS) {
  const int steps = min(k_end - k0, (long)$STEPS);
  for (int row = 0; row < (rows + 3) / 4 * 4; ++row) {
    for (int h = 0; h < steps; ++h) {
      const long i = min(i0 + row, m - 1), k = k0 + h;
      $REAL value;
      @a
      a[row][h] = value;
    }
  }
  for (int h = 0; h < steps; ++h) {
    for (int column = 0; column < (columns + 7) / 8 * 8; ++column) {
      const long j = min(j0 + column, n - 1), k = k0 + h;
      $REAL value;
      @b
      b[h][column] = value;
    }
  }
  for (int row = 0; row < rows; row += 4) {
    for (int column = 0; column < columns; column += 8) {
      $REAL8 sum[4];
      $UNROLL for (int u = 0; u < 4; ++u) sum[u] = vload8(0, &sums[row + u][column]);
      for (int h = 0; h < steps; ++h) {
        $UNROLL for (int u = 0; u < 4; ++u) sum[u] = fma(($REAL8)a[row + u][h], vload8(0, &b[h][column]), sum[u]);
      }
      $UNROLL for (int u = 0; u < 4; ++u) vstore8(sum[u], 0, &sums[row + u][column]);
    }
  }
}
for (long i = i0; i < i0 + rows; ++i) {
  for (long j = j0; j < j0 + columns; ++j) {
    $REAL total = sums[i - i0][j - j0], value;
#if $CAREFUL
    @product_careful
#endif
    @result
    @store
  }
}
