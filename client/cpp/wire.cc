#include "client/cpp/wire.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

static_assert(std::endian::native == std::endian::little, "Arrays travel little-endian.");

// The protocol's enums list the same values in the same order, some after an "unspecified".
static_assert(static_cast<int>(Role::kFree) + 1 == v1::InspectResponse::Role_MAX);
static_assert(static_cast<int>(Schedule::kCpu) == v1::PlanOptions::Schedule_MAX);
static_assert(static_cast<int>(Scatter::kGlobalAtomics) == v1::PlanOptions::Scatter_MAX);
static_assert(static_cast<int>(FitResult::Outcome::kBadStart) == v1::FitResult::Outcome_MAX);
static_assert(static_cast<int>(DType::kInt16) + 1 == v1::DType_MAX);

v1::DType Encode(DType dtype) { return static_cast<v1::DType>(static_cast<int>(dtype) + 1); }

template <typename Repeated>
auto ToVector(const Repeated& repeated) {
  return std::vector<typename Repeated::value_type>(repeated.begin(), repeated.end());
}

template <typename T, typename Repeated>
void Assign(const std::vector<T>& values, Repeated* repeated) {
  repeated->Assign(values.begin(), values.end());
}

// Millions of IDs would not fit in a message.
void EncodeLegend(const Array& array, v1::Array& message) {
  if (array.legend() == nullptr) return;
  const auto& [labels, columns] = *array.legend();
  const auto texts = std::ranges::count_if(
      columns, [](const Legend::Column& column) { return !column.labels.empty(); });
  const int64_t share = (int64_t{32} << 20) / std::max<int64_t>(texts, 1);
  const auto put = [&](const std::vector<std::string>& all, auto& into) {
    int64_t bytes = 0;
    for (size_t k = 0; k < all.size() && bytes < share; ++k) {
      into.add_labels(all[k]);
      bytes += std::ssize(all[k]) + 1;
    }
  };
  put(labels, *message.mutable_legend());
  for (const Legend::Column& column : columns) {
    v1::Legend::Column& out = *message.mutable_legend()->add_columns();
    out.set_name(column.name);
    put(column.labels, out);
  }
}

// Scalars go as plain numbers, which take the precision of whatever they meet.
bool PutScalarLiteral(const Array& literal, v1::Node& message) {
  if (!literal.shape().empty() || literal.bytes().empty()) return false;
  switch (literal.dtype()) {
    case DType::kBool:
      message.set_boolean(literal.elements<bool>()[0]);
      return true;
    case DType::kInt32:
      message.set_integer(literal.elements<int32_t>()[0]);
      return true;
    case DType::kInt64:
      message.set_integer(literal.elements<int64_t>()[0]);
      return true;
    case DType::kFloat64:
      message.set_real(literal.elements<double>()[0]);
      return true;
    default:
      return false;
  }
}

Reply::Blocks Decode(google::protobuf::RepeatedPtrField<v1::EvaluateResponse::Block>& message,
                     Remote& remote) {
  Reply::Blocks blocks;
  for (auto& block : message) {
    blocks[block.of()][block.by()] = Decode(*block.mutable_array(), remote);
  }
  return blocks;
}

Device Decode(const v1::Device& message) {
  return {.index = message.index(),
          .name = message.name(),
          .vendor = message.vendor(),
          .driver = message.driver(),
          .gpu = message.gpu(),
          .compute_units = message.compute_units(),
          .memory_bytes = message.memory_bytes(),
          .max_buffer_bytes = message.max_buffer_bytes()};
}

std::map<std::string, double> NumbersByName(const v1::Limits& limits) {
  const google::protobuf::Reflection& reflection = *v1::Limits::GetReflection();
  std::map<std::string, double> numbers;
  for (int k = 0; k < v1::Limits::descriptor()->field_count(); ++k) {
    const google::protobuf::FieldDescriptor* field = v1::Limits::descriptor()->field(k);
    numbers[std::string(field->name())] =
        field->type() == google::protobuf::FieldDescriptor::TYPE_DOUBLE
            ? reflection.GetDouble(limits, field)
            : static_cast<double>(reflection.GetInt64(limits, field));
  }
  return numbers;
}

}  // namespace

DType Decode(v1::DType dtype) {
  return dtype == v1::DTYPE_UNSPECIFIED ? DType::kFloat64 : static_cast<DType>(dtype - 1);
}

v1::Order Encode(Order order) {
  return order == Order::kRowMajor ? v1::ORDER_ROW_MAJOR : v1::ORDER_COLUMN_MAJOR;
}

void EncodeHeader(const Array& array, v1::Array& message) {
  message.set_dtype(Encode(array.dtype()));
  Assign(array.shape(), message.mutable_shape());
  message.set_order(Encode(array.order()));
  message.set_sharded(array.sharded());
  EncodeLegend(array, message);
}

void EncodeReports(const std::vector<FormulaReply::Report>& reports, ReportList& messages) {
  for (const auto& [section, array, names] : reports) {
    v1::FormulaResponse::Report& message = *messages.Add();
    message.set_section(section);
    message.set_array(array);
    Assign(names, message.mutable_names());
  }
}

// NOLINTNEXTLINE(misc-no-recursion): a sparse matrix's parts are arrays.
absl::Status Encoder::Put(const Array& array, v1::Array& message) {
  if (!array.given()) return absl::InvalidArgumentError("no array was given");
  GP_RETURN_IF_ERROR(array.status());
  message.set_sharded(array.sharded());
  if (array.resident()) {
    message.set_handle(array.handle());
    EncodeLegend(array, message);
    return absl::OkStatus();
  }
  if (const Csr* csr = array.csr()) {
    GP_RETURN_IF_ERROR(remote_.Require("take sparse matrices"));
    EncodeLegend(array, message);
    Assign(array.shape(), message.mutable_shape());
    v1::Csr& parts = *message.mutable_csr();
    GP_RETURN_IF_ERROR(At(Put(csr->row_starts, *parts.mutable_row_starts()), "row_starts"));
    GP_RETURN_IF_ERROR(At(Put(csr->columns, *parts.mutable_columns()), "columns"));
    return At(Put(csr->values, *parts.mutable_values()), "values");
  }
  const absl::string_view bytes = array.bytes();
  if (std::ssize(bytes) > inline_budget_) {
    GP_ASSIGN_OR_RETURN(uploads_.emplace_back(), remote_.Upload(array));
    message.set_handle(uploads_.back().handle());
    return absl::OkStatus();
  }
  inline_budget_ -= std::ssize(bytes);
  EncodeHeader(array, message);
  PutElements(bytes, shared_, message);
  return absl::OkStatus();
}

absl::Status Encoder::Put(const NamedArrays& arrays, ArrayMap& message) {
  for (const auto& [name, array] : arrays) {
    GP_RETURN_IF_ERROR(At(Put(array, message[name]), name));
  }
  return absl::OkStatus();
}

absl::Status Encoder::Put(const Graph& graph, v1::Graph& message) {
  for (const Graph::Node& node : graph.nodes) {
    v1::Node& out = *message.add_nodes();
    out.set_op(node.op);
    Assign(node.args, out.mutable_args());
    out.mutable_keywords()->insert(node.keywords.begin(), node.keywords.end());
    out.set_name(node.name);
    out.set_constraint(node.constraint);
    if (node.text) out.set_text(*node.text);
    if (node.literal.given() && !PutScalarLiteral(node.literal, out)) {
      GP_RETURN_IF_ERROR(
          At(Put(node.literal, *out.mutable_array()), "node ", message.nodes_size() - 1));
    }
  }
  Assign(graph.target, message.mutable_target());
  if (graph.result) message.set_result(*graph.result);
  for (const auto& [name, node] : graph.outputs) {
    v1::Graph::Output& output = *message.add_outputs();
    output.set_name(name);
    output.set_node(node);
  }
  return absl::OkStatus();
}

template <typename Message>
absl::Status Encoder::PutSource(const Source& source, Message& message) {
  if (const auto* graph = std::get_if<Graph>(&source)) return Put(*graph, *message.mutable_graph());
  const auto& text = std::get<std::string>(source);
  // Otherwise the server cannot even parse the request, and its error would not say why.
  if (!utf8::is_valid(text.begin(), text.end())) {
    return absl::InvalidArgumentError("the model's text is not UTF-8: save it in that encoding");
  }
  message.set_text(text);
  return absl::OkStatus();
}

absl::Status Encoder::Put(const Source& source, v1::InspectRequest& message) {
  return PutSource(source, message);
}

absl::Status Encoder::Put(const Definition& definition, v1::ModelDefinition& message) {
  if (!definition.integrate.empty())
    GP_RETURN_IF_ERROR(remote_.Require("integrate parameters out"));
  message.set_dtype(Encode(definition.dtype));
  v1::PlanOptions& options = *message.mutable_options();
  options.set_schedule(static_cast<v1::PlanOptions::Schedule>(definition.schedule));
  options.set_scatter(static_cast<v1::PlanOptions::Scatter>(definition.scatter));
  Assign(definition.integrate, message.mutable_integrate());
  message.set_quadrature(definition.quadrature);
  GP_RETURN_IF_ERROR(PutSource(definition.source, message));
  if (definition.fitted) {
    GP_RETURN_IF_ERROR(Put(*definition.fitted, *message.mutable_fitted()->mutable_facts()));
  }
  return Put(definition.data, *message.mutable_data());
}

absl::Status Encoder::Put(const FitRequest& request, v1::FitRequest& message) {
  if (request.clusters.given()) GP_RETURN_IF_ERROR(remote_.Require("take clusters"));
  if (request.robust) GP_RETURN_IF_ERROR(remote_.Require("compute robust errors"));
  message.set_minimize(request.minimize);
  message.set_seed(request.seed);
  Assign(request.outputs, message.mutable_outputs());
  message.set_max_iterations(request.max_iterations);
  message.set_max_hessian_size(request.max_hessian_size);
  message.set_level(request.level);
  message.set_robust(request.robust);
  message.set_allow_bounds(request.allow_bounds);
  message.set_max_uncertainty_size(request.max_uncertainty_size);
  EncodeReports(request.reports, *message.mutable_reports());
  if (request.clusters.given()) {
    GP_RETURN_IF_ERROR(At(Put(request.clusters, *message.mutable_clusters()), "clusters"));
  }
  GP_RETURN_IF_ERROR(Put(request.start, *message.mutable_start()));
  return Put(request.inputs, *message.mutable_inputs());
}

absl::Status Encoder::Put(const PredictRequest& request, v1::PredictRequest& message) {
  Assign(request.integrated, message.mutable_integrated());
  Assign(request.outputs, message.mutable_outputs());
  message.set_level(request.level);
  message.set_population(request.population);
  GP_RETURN_IF_ERROR(Put(request.estimate, *message.mutable_estimate()));
  GP_RETURN_IF_ERROR(Put(request.uncertainty, *message.mutable_uncertainty()));
  return Put(request.inputs, *message.mutable_inputs());
}

absl::Status Encoder::Put(const Request& request, v1::EvaluateRequest& message) {
  GP_RETURN_IF_ERROR(Put(request.inputs, *message.mutable_inputs()));
  GP_RETURN_IF_ERROR(Put(request.output_seeds, *message.mutable_output_seeds()));
  GP_RETURN_IF_ERROR(Put(request.tangents, *message.mutable_tangents()));
  if (request.flat.given()) {
    GP_RETURN_IF_ERROR(At(Put(request.flat, *message.mutable_flat()), "flat"));
  }
  if (request.seed.given()) {
    GP_RETURN_IF_ERROR(At(Put(request.seed, *message.mutable_seed()), "seed"));
  }
  if (request.flat_tangent.given()) {
    GP_RETURN_IF_ERROR(
        At(Put(request.flat_tangent, *message.mutable_flat_tangent()), "flat_tangent"));
  }
  Assign(request.batched, message.mutable_batched());
  Assign(request.wrt, message.mutable_wrt());
  Assign(request.outputs, message.mutable_outputs());
  message.set_log_jacobian(request.log_jacobian);
  message.set_skip_value(request.skip_value);
  message.set_gradient(request.gradient);
  message.set_hvp(request.hvp);
  message.set_hessian(request.hessian);
  message.set_dense_jacobian(request.dense_jacobian);
  message.set_time_kernels(request.time_kernels);
  message.set_merge(request.merge);
  message.mutable_format()->set_order(Encode(request.order));
  if (request.resident) {
    message.mutable_format()->set_encoding(v1::ResultFormat::ENCODING_HANDLES);
  }
  return absl::OkStatus();
}

Array Decode(v1::Array& message, Remote& remote) {
  const DType dtype = Decode(message.dtype());
  if (!message.handle().empty()) {
    return internal::ResidentArray(dtype, ToVector(message.shape()),
                                   remote.Adopt(message.handle()));
  }
  const Order order =
      message.order() == v1::ORDER_ROW_MAJOR ? Order::kRowMajor : Order::kColumnMajor;
  return Array::FromBytes(dtype, ToVector(message.shape()), order,
                          std::move(*message.mutable_data()));
}

NamedArrays Decode(ArrayMap& message, Remote& remote) {
  NamedArrays arrays;
  for (auto& [name, array] : message) arrays.emplace(name, Decode(array, remote));
  return arrays;
}

Reply Decode(v1::EvaluateResponse& message, Remote& remote) {
  Reply reply = {.outputs = Decode(*message.mutable_outputs(), remote),
                 .gradient = Decode(*message.mutable_gradient(), remote),
                 .output_tangents = Decode(*message.mutable_output_tangents(), remote),
                 .hvp = Decode(*message.mutable_hvp(), remote),
                 .hessian = Decode(*message.mutable_hessian(), remote),
                 .dense_jacobian = Decode(*message.mutable_dense_jacobian(), remote),
                 .device = message.device(),
                 .repeatable = message.repeatable(),
                 .kernel_seconds = message.kernel_seconds(),
                 .each_kernel_seconds = ToVector(message.each_kernel_seconds()),
                 .merged_calls = message.merged_calls(),
                 .warnings = ToVector(message.warnings()),
                 .by_differences = message.by_differences()};
  if (message.has_value()) reply.value = Decode(*message.mutable_value(), remote);
  if (message.has_flat_gradient()) {
    reply.flat_gradient = Decode(*message.mutable_flat_gradient(), remote);
  }
  if (message.has_value_tangent()) {
    reply.value_tangent = Decode(*message.mutable_value_tangent(), remote);
  }
  if (message.has_flat_hvp()) reply.flat_hvp = Decode(*message.mutable_flat_hvp(), remote);
  for (const auto& failure : message.failures()) {
    reply.failures.push_back({failure.point(), failure.message()});
  }
  return reply;
}

FitResult Decode(v1::FitResult& message, Remote& remote) {
  const bool has_criteria = message.level() > 0;  // The first release sends none of the three.
  return {.converged = message.converged(),
          .outcome = static_cast<FitResult::Outcome>(message.outcome()),
          .message = message.message(),
          .warnings = ToVector(message.warnings()),
          .value = message.value(),
          .parameters = ToVector(message.parameters()),
          .estimate = Decode(*message.mutable_estimate(), remote),
          .flat = Decode(*message.mutable_flat(), remote),
          .outputs = Decode(*message.mutable_outputs(), remote),
          .std_error = Decode(*message.mutable_std_error(), remote),
          .output_std_error = Decode(*message.mutable_output_std_error(), remote),
          .covariance =
              message.has_covariance() ? Decode(*message.mutable_covariance(), remote) : Array(),
          .iterations = message.iterations(),
          .evaluations = message.evaluations(),
          .device = message.device(),
          .integrated = ToVector(message.integrated()),
          .lower = Decode(*message.mutable_lower(), remote),
          .upper = Decode(*message.mutable_upper(), remote),
          .p_value = Decode(*message.mutable_p_value(), remote),
          .output_lower = Decode(*message.mutable_output_lower(), remote),
          .output_upper = Decode(*message.mutable_output_upper(), remote),
          .output_p_value = Decode(*message.mutable_output_p_value(), remote),
          .level = message.level(),
          .rows = message.rows(),
          .aic = has_criteria ? message.aic() : NAN,
          .bic = has_criteria ? message.bic() : NAN,
          .uncertainty = Decode(*message.mutable_uncertainty(), remote)};
}

Prediction Decode(std::vector<v1::PredictResponse>& messages, Remote& remote) {
  Prediction prediction;
  for (const auto& [part, arrays] :
       {std::pair(&v1::PredictResponse::mutable_value, &prediction.outputs),
        std::pair(&v1::PredictResponse::mutable_std_error, &prediction.std_error),
        std::pair(&v1::PredictResponse::mutable_lower, &prediction.lower),
        std::pair(&v1::PredictResponse::mutable_upper, &prediction.upper)}) {
    ArrayMap joined;
    for (v1::PredictResponse& message : messages) {
      if (arrays != &prediction.outputs && !message.has_std_error()) continue;
      v1::Array rows = std::move(*(message.*part)());
      v1::Array& whole = joined[message.output()];
      if (whole.shape().empty() || rows.shape().empty()) {
        whole = std::move(rows);
        continue;
      }
      whole.set_shape(0, whole.shape(0) + rows.shape(0));
      whole.mutable_data()->append(rows.data());
    }
    *arrays = Decode(joined, remote);
  }
  if (!messages.empty()) prediction.warnings = ToVector(messages[0].warnings());
  return prediction;
}

std::vector<FormulaReply::Report> Decode(const ReportList& messages) {
  std::vector<FormulaReply::Report> reports;
  for (const auto& message : messages)
    reports.push_back({message.section(), message.array(), ToVector(message.names())});
  return reports;
}

FitProgress Decode(const v1::FitProgress& message) {
  return {message.method(), message.iteration(), message.evaluations(), message.value(),
          message.seconds()};
}

Inspection Decode(const v1::InspectResponse& message) {
  Inspection inspection = {.outputs = ToVector(message.outputs())};
  for (const auto& name : message.names()) {
    inspection.names.emplace_back(name.name(), static_cast<Role>(name.role() - 1));
    if (name.only_groups()) inspection.only_groups.push_back(name.name());
    if (name.takes_new_labels()) inspection.takes_new_labels.push_back(name.name());
  }
  return inspection;
}

std::vector<ModelInfo::Parameter> Decode(
    const google::protobuf::RepeatedPtrField<v1::ModelInfo::Parameter>& messages) {
  std::vector<ModelInfo::Parameter> parameters;
  for (const auto& message : messages) {
    parameters.push_back({.name = message.name(),
                          .shape = ToVector(message.shape()),
                          .flat_offset = message.flat_offset(),
                          .flat_size = message.flat_size()});
    for (const auto& axis : message.axes()) {
      parameters.back().axes.push_back(
          {axis.codes_of(), axis.columns_of(), ToVector(axis.names()), axis.rows()});
    }
  }
  return parameters;
}

ModelInfo Decode(const v1::ModelInfo& message) {
  return {.parameters = Decode(message.parameters()),
          .flat_size = message.flat_size(),
          .outputs = ToVector(message.outputs()),
          .device = message.device(),
          .warnings = ToVector(message.warnings()),
          .integrated = Decode(message.integrated()),
          .output_axes = Decode(message.output_axes())};
}

Explanation Decode(const v1::Explanation& message) {
  Explanation explanation = {.device = message.device(),
                             .schedule = message.schedule(),
                             .passes = {message.passes().begin(), message.passes().end()},
                             .notes = ToVector(message.notes()),
                             .data_bytes = message.data_bytes(),
                             .derived_bytes = message.derived_bytes(),
                             .arena_bytes = message.arena_bytes(),
                             .repeatable = message.repeatable(),
                             .source = message.source(),
                             .warnings = ToVector(message.warnings())};
  for (const auto& kernel : message.kernels()) {
    explanation.kernels.push_back({.name = kernel.name(),
                                   .rows = kernel.rows(),
                                   .groups = kernel.groups(),
                                   .group_size = kernel.group_size(),
                                   .reads = ToVector(kernel.reads()),
                                   .computes = kernel.computes(),
                                   .reason = kernel.reason(),
                                   .lines = {kernel.lines().begin(), kernel.lines().end()},
                                   .loops = kernel.loops()});
  }
  return explanation;
}

DeviceList Decode(const v1::DeviceList& message) {
  DeviceList list = {.advice = ToVector(message.advice())};
  for (const v1::Device& device : message.devices()) list.devices.push_back(Decode(device));
  return list;
}

ServerInfo Decode(const v1::ServerInfo& message) {
  const v1::Usage& usage = message.usage();
  std::vector<Rank> ranks;
  for (const v1::Rank& rank : message.ranks())
    ranks.push_back({rank.host(), rank.device(), rank.device_bytes(), rank.peak_device_bytes()});
  return {.version = message.version(),
          .device = Decode(message.device()),
          .tenant = message.tenant(),
          .usage = {.device_bytes = usage.device_bytes(),
                    .peak_device_bytes = usage.peak_device_bytes(),
                    .programs_built = usage.programs_built(),
                    .arrays = usage.arrays(),
                    .models = usage.models(),
                    .tapes = usage.tapes()},
          .limits = NumbersByName(message.limits()),
          .ranks = std::move(ranks)};
}

}  // namespace gradport::client
