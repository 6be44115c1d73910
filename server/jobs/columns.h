// Describes, in a job's record, the arrays whose elements are the columns of its results.
#pragma once

#include <string>

#include "core/base/array.h"
#include "gradport/v1/jobs.pb.h"
#include "server/wire/reports.h"

namespace gradport::jobs {

using ColumnArrays = google::protobuf::RepeatedPtrField<v1::ModelInfo::Parameter>;

// A record is saved again after each chunk, and is listed with a thousand others. So an axis with
// more labels than this keeps none.
inline constexpr int kMostLabels = 10'000;

void AddColumns(v1::ModelInfo::Parameter array, ColumnArrays& arrays);

// The array gets the axes of the output of that name, if `model` describes one.
void AddColumns(const std::string& name, const Shape& shape, const v1::ModelInfo& model,
                ColumnArrays& arrays);

// Leaves out a report with more than kMostLabels names.
void AddReports(const Reports& reports, v1::Job& job);

}  // namespace gradport::jobs
