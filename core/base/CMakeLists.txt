gradport_library(base absl::statusor absl::strings absl::inlined_vector absl::span
  absl::function_ref absl::str_format)
