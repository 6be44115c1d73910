#include "server/main/flags.h"

#include <CLI/CLI.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace gradport {
namespace {

constexpr double kLargest = 1e18;  // Fits an int64.

void DeclareServing(CLI::App& app, Flags& flags) {
  ServerOptions& server = flags.server;
  app.add_option("--listen", server.listen, "HOST:PORT (port 0 picks one), or unix:PATH");
  app.add_option("--device", flags.device.selector,
                 "gpu, cpu or an index; by default a GPU if there is one");
  app.add_option("--state-dir", server.state_dir, "Where jobs and compiled programs are kept");
  app.add_option("--data-dir", server.limits.data_dir,
                 "A folder whose .npy files every client may have the server read")
      ->check(CLI::ExistingDirectory.description(""));
  app.add_flag("--temporary-jobs", server.temporary_jobs,
               "With --private and no --state-dir, keep jobs beside the socket until stdin closes");
  app.add_option("--health-listen", server.health_listen,
                 "A further address with health alone, and no TLS");
  app.add_option("--metrics-listen", server.metrics_listen, "HOST:PORT for Prometheus");
  app.add_option("--shared-memory", server.local_channels,
                 "Whether clients on this machine may use it")
      ->type_name("on|off")
      ->default_str("on");
  app.add_option("--log-level", flags.log_level, "What to log on stderr")
      ->check(CLI::IsMember({"debug", "info", "warn", "error", "off"}));
  app.add_option("--log-format", flags.log_format, "Of each line")
      ->check(CLI::IsMember({"json", "text"}));
  app.add_flag("--exit-on-stdin-close", flags.exit_on_stdin_close,
               "End with the process that holds the other end of stdin");
}

// These have no variables, which a client's private server would inherit.
void DeclareModes(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Options");
  app.set_version_flag("--version", "gradport-server " GRADPORT_VERSION);
  app.add_flag("--list-devices", flags.list_devices, "Print the devices as JSON, and exit");
  app.add_flag("--check-health", flags.check_health,
               "Exit with 0 if the server at --health-listen is serving");
  app.add_flag("--private", flags.is_private,
               "For one client on unix:PATH: ignore the flags of access, health and metrics");
  app.add_flag("--remove-socket-folder", flags.remove_socket_folder,
               "At the end, remove the folder of unix:PATH if it holds nothing else");
}

void DeclareAccess(CLI::App& app, AccessOptions& access) {
  app.option_defaults()->group("Access");
  app.add_option("--token-file", access.token_file, "Lines of TENANT TOKEN");
  app.add_option("--tls-cert", access.tls_cert, "The server's certificate and chain, in PEM");
  app.add_option("--tls-key", access.tls_key, "Its private key");
  app.add_option("--tls-client-ca", access.tls_client_ca, "Who must sign clients' certificates");
  app.add_flag("--allow-unauthenticated", access.allow_unauthenticated,
               "Listen beyond loopback without tokens or clients' certificates");
}

void DeclareLimits(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Limits");
  const auto count = [&](Limit& limit, const char* help, double ceiling = kLargest) {
    const auto set = [&limit](double most) { limit.most = static_cast<int64_t>(most); };
    return app.add_option_function<double>(std::string(limit.flag), set, help)
        ->check(CLI::Range(1.0, ceiling).description(""))
        ->type_name("N")
        ->default_str(limit.most == Limit().most ? "" : std::to_string(limit.most));
  };
  const auto bytes = [&](Limit& limit, const char* help, double ceiling = kLargest) {
    count(limit, help, ceiling)
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
        ->type_name("SIZE");
  };
  const auto seconds = [&](const char* flag, double& value, double least, const char* help) {
    app.add_option(flag, value, help)
        ->check(CLI::Range(least, 1e6).description(""))
        ->type_name("SECONDS");
  };

  Limits& limits = flags.server.limits;
  bytes(limits.model.text_bytes, "A model's text", 1 << 30);
  count(limits.model.nesting, "Levels of expressions in one another", 1000);  // They use the stack.
  count(limits.model.nodes, "Nodes of a model, with definitions and derivatives", 1 << 30);
  count(limits.model.elements, "Elements of an array that is sent or returned");
  count(limits.model.operations, "Arithmetic in one call");
  bytes(limits.message_bytes, "A request or a reply", 1 << 30);  // Near 2 GiB, protobuf aborts.
  count(limits.batch, "Points in one call");
  bytes(limits.sampler_bytes,
        "Host memory of one call or job that samples, or of one formula's data");
  bytes(limits.draws_bytes, "The temporary file that holds one call's draws for their summary");
  count(limits.streams, "A tenant's open calls, idle streams included");
  count(limits.queue, "A tenant's requests in progress");
  count(limits.handles, "A tenant's arrays, models and tapes");
  bytes(flags.device.memory, "Device memory of all tenants; by default all that it has");
  bytes(limits.tenant_memory, "Device memory of each tenant");
  bytes(limits.job_quota, "Disk of all jobs");
  bytes(limits.tenant_job_quota, "Disk of each tenant's jobs");
  seconds("--evict-after", limits.evict_after_seconds, 0, "Unused this long, it may be evicted");
  seconds("--tape-expiry", limits.tape_expiry_seconds, 0.1, "Unused this long, a tape is released");
  seconds("--client-timeout", flags.server.client_timeout_seconds, 1,
          "A client that answers no ping for this long loses its calls");
  seconds("--drain-timeout", flags.drain_seconds, 0, "What calls get to finish after SIGTERM");
}

}  // namespace

std::variant<Flags, int> ReadFlags(int argc, char** argv) {
  Flags flags;
  CLI::App app("Serves exact derivatives over gRPC, computed on one OpenCL device.");
  app.option_defaults()->always_capture_default()->take_last();
  DeclareServing(app, flags);
  DeclareAccess(app, flags.server.access);
  DeclareLimits(app, flags);
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    const std::string name = absl::StrReplaceAll(option->get_lnames()[0], {{"-", "_"}});
    option->envname("GRADPORT_" + absl::AsciiStrToUpper(name));
  }
  DeclareModes(app, flags);
  app.callback([&] {
    flags.server.temporary_jobs &= flags.is_private && flags.server.state_dir.empty();
    if (!flags.is_private) return;
    if (!flags.server.listen.starts_with("unix:")) {
      throw CLI::ValidationError("--private needs --listen unix:PATH");
    }
    // Their variables are meant for a shared server.
    flags.server.access = {};
    flags.server.health_listen = flags.server.metrics_listen = "";
    flags.log_format = "text";
  });
  CLI11_PARSE(app, argc, argv);
  return flags;
}

}  // namespace gradport
