// Turns a command's flags and files into a model, its data and a request.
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

// What PrepareCall has found out and read.
struct Call {
  Client client;
  Inspection model;
  Definition definition;
  Request request;
  TextLists labels;                  // The labels of each text column in use.
  TextLists columns;                 // The column names of each matrix.
  std::vector<std::string> missing;  // Where in the files NaN stands for a missing value.

  // For a prediction this comes from the fit's JSON, and has only the text and the link and
  // response outputs.
  std::optional<FormulaReply> formula;
  // Whether each row of the table is in use, if those with a missing value are left out.
  std::optional<std::vector<bool>> kept;
  int64_t dropped_rows = 0;
  Array clusters;           // For --cluster: an ID for each kept row.
  NamedArrays uncertainty;  // From the JSON of a fit.

  absl::StatusOr<Model> Compile() const;
  // Adds to an error where the inputs had missing values, which are its likely cause.
  absl::Status Blame(const absl::Status& status) const;
  // If `output` has a result for each kept row, returns it with NaN for each dropped row. Any other
  // output is returned as it is.
  Array InPlace(const ModelInfo& info, const std::string& name, const Array& output) const;

  // Drops the rows of `files` that miss a value in one of `data`, sets `kept`, and warns.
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

// Returns the call's definition with the data of --new-rows. Labels keep their codes, and no row is
// dropped.
absl::StatusOr<Definition> NewRows(const Call& call, const Options& options);

// A value that --inputs gives for a parameter becomes its start.
absl::StatusOr<FitRequest> FitRequestFor(const Call& call, const Options& options);

// Returns the keys of a fit's JSON that say how to read new rows. ReadJson reads them back.
Json RecordOf(const Call& call);

// Warns that the value at each of these places is read as NaN. A NaN can spoil a result without
// showing in it, since a comparison with NaN is just false.
void WarnOfMissing(const std::vector<std::string>& places);

}  // namespace gradport::client
