// From flags and files to a call on a server.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/files/inputs.h"
#include "client/cli/print.h"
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

  // To predict, it has only the text and the two outputs.
  std::optional<FormulaReply> formula;
  // Whether each row of the table is in use, if those with a missing value are left out.
  std::optional<std::vector<bool>> kept;
  int64_t dropped_rows = 0;
  Array clusters;           // For --cluster: an ID for each kept row.
  NamedArrays uncertainty;  // From the JSON of a fit.

  absl::StatusOr<Model> Compile() const;
  // Adds to an error where the inputs had missing values, which are its likely cause.
  absl::Status Blame(const absl::Status& status) const;
  // A whole output. If it has one result for each row, those that were left out get NaN.
  Array InPlace(const ModelInfo& info, const std::string& name, const Array& output) const;

  // Steps of PrepareCall.
  absl::Status DropMissing(const Names& data, Contents& files, bool may_drop_all = false);
  int64_t kept_rows() const { return std::ssize(*kept) - dropped_rows; }
};

enum class Purpose : uint8_t {
  kEvaluate,  // Computes the outputs alone, if the inputs suffice for nothing more.
  kPredict,   // Reads only what the outputs need. The fit's JSON may supply the model.
  kExplain,
  kFit,
  kSample,  // A formula gets priors.
};

absl::StatusOr<Client> ConnectFor(const Options& options);

// Lets NAME=server:FILE.npy name a file of the client's server.
InputOptions InputOptionsFor(const Options& options, const Client& client);

// Returns `array`, marked as sharded if --shard-rows names it.
Array ShardIfAsked(const Options& options, const std::string& name, const Array& array);

// Connects, and reads just the arrays that the model uses. Warnings go to standard error.
absl::StatusOr<Call> PrepareCall(const Options& options, Purpose purpose);

// The definition over what --new-rows gives of its data, whose labels keep their codes.
absl::StatusOr<Definition> NewRows(const Call& call, const Options& options);

// What is given for a parameter is its start.
absl::StatusOr<FitRequest> FitRequestFor(const Call& call, const Options& options);

// The keys of a fit's JSON that say how to read new rows. ReadJson reads them back.
Json RecordOf(const Call& call);

// Warns that the value at each of these places is read as NaN. A NaN can spoil a result without
// showing in it, since a comparison with NaN is just false.
void WarnOfMissing(const std::vector<std::string>& places);

}  // namespace gradport::client
