#include "server/jobs/records.h"

#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/Transaction.h>
#include <SQLiteCpp/VariadicBind.h>

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace gradport::jobs {
namespace {

constexpr const char* kSchema = R"sql(
CREATE TABLE jobs (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  tenant TEXT NOT NULL,
  request_id TEXT,
  own_bytes INTEGER NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  ended INTEGER NOT NULL DEFAULT 0,
  job BLOB NOT NULL,  -- A gradport.v1.Job.
  UNIQUE (tenant, request_id)
);
CREATE TABLE requests (
  job TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
  request BLOB NOT NULL  -- A gradport.v1.JobRequest, whose handles name array files.
);
CREATE TABLE uses (
  job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
  array TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (job, array)
);
)sql";

template <typename... Values>
SQLite::Statement Prepare(const SQLite::Database& database, const std::string& sql,
                          const Values&... values) {
  SQLite::Statement statement(database, sql);
  SQLite::bind(statement, values...);
  return statement;
}

// The message is the statement's :message.
int Execute(SQLite::Statement statement, const google::protobuf::Message& message) {
  const std::string bytes = message.SerializeAsString();
  statement.bind(":message", bytes.data(), static_cast<int>(bytes.size()));
  return statement.exec();
}

void Parse(const SQLite::Column& column, google::protobuf::Message& message) {
  if (!message.ParseFromString(column.getString()))
    throw std::system_error(ENODATA, std::generic_category(), "a job is damaged");
}

template <typename... Values>
std::vector<Record> Select(const SQLite::Database& database, const char* clauses,
                           const Values&... values) {
  SQLite::Statement rows =
      Prepare(database, absl::StrCat("SELECT number, attempts, job, tenant FROM jobs ", clauses),
              values...);
  std::vector<Record> records;
  while (rows.executeStep()) {
    records.push_back({.number = rows.getColumn(0).getInt64(),
                       .tenant = rows.getColumn(3).getString(),
                       .attempts = rows.getColumn(1)});
    Parse(rows.getColumn(2), records.back().job);
  }
  return records;
}

std::optional<Record> First(const std::vector<Record>& records) {
  return records.empty() ? std::nullopt : std::optional(records[0]);
}

std::set<std::string> Texts(const SQLite::Database& database, const char* sql) {
  std::set<std::string> texts;
  for (SQLite::Statement rows(database, sql); rows.executeStep();) {
    texts.insert(rows.getColumn(0).getString());
  }
  return texts;
}

}  // namespace

Records::Records(const std::filesystem::path& file)
    : database_(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE) {
  // Exclusive locking needs no shared memory, which a cluster's file systems or a full disk may
  // lack.
  database_.exec("PRAGMA locking_mode = EXCLUSIVE");
  const int format = database_.execAndGet("PRAGMA user_version");
  if (format > kFormat) {
    throw std::runtime_error(absl::StrCat("a newer release wrote it, in format ", format,
                                          ", and this one reads formats up to ", kFormat));
  }
  database_.exec("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
  if (format == kFormat) return;  // Having written nothing, so that it opens on a full disk.
  database_.exec("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL");
  SQLite::Transaction transaction(database_);
  database_.exec(absl::StrCat(kSchema, "PRAGMA user_version = ", kFormat));
  transaction.commit();
}

void Records::Add(const std::string& tenant, const v1::Job& job, const v1::JobRequest& request,
                  int64_t own_bytes, const ArraySizes& arrays) {
  SQLite::Transaction transaction(database_);
  Execute(Prepare(database_,
                  "INSERT INTO jobs (number, id, tenant, request_id, own_bytes, job) VALUES "
                  "((SELECT MAX(?, IFNULL(MAX(number), 0) + 1) FROM jobs), "
                  "?, ?, NULLIF(?, ''), ?, :message)",
                  absl::ToUnixMicros(absl::Now()), job.id(), tenant, job.request_id(), own_bytes),
          job);
  Execute(Prepare(database_, "INSERT INTO requests VALUES (?, :message)", job.id()), request);
  for (const auto& [name, bytes] : arrays) {
    Prepare(database_, "INSERT INTO uses VALUES (?, ?, ?)", job.id(), name, bytes).exec();
  }
  transaction.commit();
}

void Records::Save(const Record& record) {
  Execute(Prepare(database_,
                  "UPDATE jobs SET attempts = ?2, ended = ?3, job = :message WHERE number = ?1",
                  record.number, record.attempts, static_cast<int>(HasEnded(record.job))),
          record.job);
}

void Records::Remove(const std::string& id) {
  Prepare(database_, "DELETE FROM jobs WHERE id = ?", id).exec();
}

std::optional<Record> Records::Find(const std::string& id) const {
  return First(Select(database_, "WHERE id = ?", id));
}

std::optional<Record> Records::FindRequest(const std::string& tenant,
                                           const std::string& request_id) const {
  return First(Select(database_, "WHERE tenant = ? AND request_id = ?", tenant, request_id));
}

std::optional<Record> Records::UnfinishedAfter(const std::string& tenant) const {
  return First(
      Select(database_, "WHERE NOT ended ORDER BY tenant <= ?, tenant, number LIMIT 1", tenant));
}

std::vector<Record> Records::After(const std::string& tenant, int64_t number, int count) const {
  return Select(database_, "WHERE tenant = ? AND number > ? ORDER BY number LIMIT ?", tenant,
                number, count);
}

v1::JobRequest Records::RequestOf(const std::string& id) const {
  SQLite::Statement row = Prepare(database_, "SELECT request FROM requests WHERE job = ?", id);
  row.executeStep();
  v1::JobRequest request;
  Parse(row.getColumn(0), request);
  return request;
}

std::set<std::string> Records::Ids() const { return Texts(database_, "SELECT id FROM jobs"); }

std::set<std::string> Records::Arrays() const { return Texts(database_, "SELECT array FROM uses"); }

int64_t Records::DiskBytes(const std::optional<std::string>& tenant) const {
  SQLite::Statement row(
      database_,
      "WITH counted AS (SELECT id, own_bytes FROM jobs WHERE tenant = IFNULL(?, tenant)) "
      "SELECT (SELECT IFNULL(SUM(own_bytes), 0) FROM counted) + IFNULL(SUM(bytes), 0) "
      "FROM (SELECT DISTINCT array, bytes FROM uses JOIN counted ON uses.job = counted.id)");
  if (tenant) row.bind(1, *tenant);
  row.executeStep();
  return row.getColumn(0).getInt64();
}

}  // namespace gradport::jobs
