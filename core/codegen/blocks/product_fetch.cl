$UNROLL for (int e = 0; e < A_EACH; ++e) {
  long i = first_i + a_i + e * a_di, k = first_k + a_k + e * a_dk;
  if ($SHORT_M) i = min(i, m - 1);
  if ($SHORT_K) k = min(k, inner - 1);
  @a_loads
}
$UNROLL for (int e = 0; e < B_EACH; ++e) {
  long j = first_j + b_j + e * b_dj, k = first_k + b_k + e * b_dk;
  if ($SHORT_N) j = min(j, n - 1);
  if ($SHORT_K) k = min(k, inner - 1);
  @b_loads
}
