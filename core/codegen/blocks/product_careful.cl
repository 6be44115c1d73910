if (total != total) {
  total = 0;
  for (long k = k_begin; k < k_end; ++k) {
    @careful
  }
}
