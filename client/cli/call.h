// From flags and files to a call on a server.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/files/contents.h"
#include "gradport/client.h"

namespace gradport::client {

struct Call {
  Client client;
  Inspection model;
  Definition definition;
  Request request;
  TextLists labels;   // Of the text columns that it uses.
  TextLists columns;  // Of its matrices.
  std::vector<std::string> missing;

  // Adds to an error where the inputs had missing values, which are its likely cause.
  absl::Status Blame(const absl::Status& status) const;
  // NaN need not show in a result to spoil it: a comparison with it is just false.
  void WarnOfMissing() const;
};

enum class Purpose : uint8_t {
  kEvaluate,  // Computes the outputs alone, if the inputs suffice for nothing more.
  kPredict,   // Reads only what the outputs need.
  kExplain,
  kFit,
};

// Connects, and reads just the arrays that the model uses. Warnings go to standard error.
absl::StatusOr<Call> PrepareCall(const Options& options, Purpose purpose);

// What is given for a parameter is its start.
absl::StatusOr<FitRequest> FitRequestFor(const Call& call, const Options& options);

void Warn(absl::string_view message);

}  // namespace gradport::client
