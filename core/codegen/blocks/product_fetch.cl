$UNROLL for (int e = 0; e < 8; ++e) {
  long i = first_i + a_i + e * a_di, k = first_k + a_k + e * a_dk;
  if ($SHORT_M) i = min(i, m - 1);
  if ($SHORT_K) k = min(k, inner - 1);
  $REAL value;
  @a
  next_a[e] = value;
}
$UNROLL for (int e = 0; e < 8; ++e) {
  long j = first_j + b_j + e * b_dj, k = first_k + b_k + e * b_dk;
  if ($SHORT_N) j = min(j, n - 1);
  if ($SHORT_K) k = min(k, inner - 1);
  $REAL value;
  @b
  next_b[e] = value;
}
