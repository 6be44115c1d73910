// Applies a formula's reports to a fit or a sampler. FormulaResponse in formula.proto defines them.
#pragma once

#include "core/inference/results/fit.h"
#include "core/inference/sampling/sampler.h"
#include "gradport/v1/formula.pb.h"

namespace gradport {

using Reports = google::protobuf::RepeatedPtrField<v1::FormulaResponse::Report>;

// Returns R's names for the coefficients.
inference::GivenNames CoefficientNames(const Reports& reports);

// These ask for the outputs of `source` that the reports name, and give messages R's names. A fit
// may then also end on a bound. With no reports they change nothing.
void ApplyReports(const Reports& reports, const FlatGraph& source, inference::FitOptions& options);
void ApplyReports(const Reports& reports, const FlatGraph& source,
                  sampling::SampleOptions& options);

}  // namespace gradport
