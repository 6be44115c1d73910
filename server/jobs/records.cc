#include "server/jobs/records.h"

#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/Transaction.h>
#include <SQLiteCpp/VariadicBind.h>

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/jobs/disk.h"
#include "server/jobs/file.h"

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

// The first release ignores these, so it can still use the folder.
constexpr const char* kLaterTables = R"sql(
CREATE TABLE IF NOT EXISTS checked (  -- The jobs whose results have checksums.
  job TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
  request_checksum INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS scraps (path TEXT PRIMARY KEY, tenant TEXT NOT NULL);
)sql";

constexpr const char* kInMemory = R"sql(
CREATE TEMP TABLE unsaved (number INTEGER PRIMARY KEY, attempts, ended, job);
CREATE TEMP VIEW latest AS
  SELECT number, id, tenant, request_id, IFNULL(unsaved.attempts, jobs.attempts) AS attempts,
    IFNULL(unsaved.ended, jobs.ended) AS ended, IFNULL(unsaved.job, jobs.job) AS job
  FROM jobs LEFT JOIN unsaved USING (number);
CREATE TEMP VIEW paths (job, path) AS
  SELECT id, 'results/' || id FROM jobs UNION ALL SELECT job, 'arrays/' || array FROM uses;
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
  if (!message.ParseFromString(column.getString())) throw Damage("a job's record is damaged");
}

template <typename... Values>
std::vector<Record> Select(const SQLite::Database& database, const char* clauses,
                           const Values&... values) {
  SQLite::Statement rows =
      Prepare(database, absl::StrCat("SELECT number, attempts, job, tenant FROM latest ", clauses),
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

std::set<std::string> Texts(SQLite::Statement rows) {
  std::set<std::string> texts;
  while (rows.executeStep()) texts.insert(rows.getColumn(0).getString());
  return texts;
}

void NoteChecked(const SQLite::Database& database, const std::string& id) {
  SQLite::Statement row = Prepare(database, "SELECT request FROM requests WHERE job = ?", id);
  const uint32_t checksum = row.executeStep() ? Checksum(row.getColumn(0).getString()) : 0;
  row.reset();
  Prepare(database, "REPLACE INTO checked VALUES (?, ?)", id, checksum).exec();
}

// SQLite would delete a log that has no database.
std::string UnlessOnlyItsLogIsLeft(const std::filesystem::path& file) {
  const auto has_content = [](const std::filesystem::path& path) {
    return std::filesystem::exists(path) && !std::filesystem::is_empty(path);
  };
  if (!has_content(file) && has_content(file.string() + "-wal"))
    throw Damage("the database is missing");
  return file.string();
}

}  // namespace

Records::Records(const std::filesystem::path& file)
    : database_(UnlessOnlyItsLogIsLeft(file), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE) {
  // Exclusive locking needs no shared memory, which a cluster's file systems or a full disk may
  // lack.
  database_.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
  const int format = database_.execAndGet("PRAGMA user_version");
  if (format > kFormat) {
    throw std::runtime_error(absl::StrCat("a newer release wrote it, in format ", format,
                                          ", and this one reads formats up to ", kFormat));
  }
  // Each change goes on from the log to the database at once. So losing the log loses nothing, and
  // the next change can use the same room.
  database_.exec(
      "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 1");
  if (database_.execAndGet("PRAGMA integrity_check(1)").getString() != "ok")
    throw Damage("the database is damaged");
  if (format < kFormat) {
    database_.exec("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL");
    SQLite::Transaction transaction(database_);
    database_.exec(absl::StrCat(kSchema, "PRAGMA user_version = ", kFormat));
    transaction.commit();
  }
  database_.exec(kInMemory);
  Select(database_, "");  // One record that cannot be read would hold up every job.
}

void Records::AddLaterTables() { database_.exec(kLaterTables); }

void Records::CheckOlderJobs(absl::FunctionRef<void(const v1::Job&)> add_checksums) {
  for (const Record& record : Select(database_, "WHERE id NOT IN (SELECT job FROM checked)")) {
    add_checksums(record.job);
    NoteChecked(database_, record.job.id());
  }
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
  NoteChecked(database_, job.id());
  Prepare(database_, "DELETE FROM scraps WHERE path IN (SELECT path FROM paths WHERE job = ?)",
          job.id())
      .exec();
  transaction.commit();
}

void Records::RestoreRequest(const std::string& id, const v1::JobRequest& request) {
  SQLite::Transaction transaction(database_);
  Execute(Prepare(database_, "REPLACE INTO requests VALUES (?, :message)", id), request);
  NoteChecked(database_, id);
  transaction.commit();
}

void Records::Remove(const std::string& id) {
  SQLite::Transaction transaction(database_);
  Prepare(
      database_,
      "REPLACE INTO scraps SELECT path, tenant FROM paths, jobs WHERE paths.job = ?1 AND id = ?1",
      id)
      .exec();
  Prepare(database_, "DELETE FROM jobs WHERE id = ?", id).exec();
  transaction.commit();
}

void Records::Change(const Record& record) {
  Execute(Prepare(database_, "REPLACE INTO unsaved VALUES (?, ?, ?, :message)", record.number,
                  record.attempts, static_cast<int>(HasEnded(record.job))),
          record.job);
}

void Records::Flush() {
  database_.exec(
      "UPDATE jobs SET (attempts, ended, job) = (unsaved.attempts, unsaved.ended, unsaved.job) "
      "FROM unsaved WHERE unsaved.number = jobs.number; DELETE FROM unsaved");
}

void Records::AddScraps(const std::string& tenant, const std::vector<std::string>& paths) {
  SQLite::Transaction transaction(database_);
  for (const std::string& path : paths)
    Prepare(database_, "REPLACE INTO scraps VALUES (?, ?)", path, tenant).exec();
  transaction.commit();
}

std::set<std::string> Records::ScrapsOf(const std::string& tenant) const {
  // The pattern keeps a damaged record from naming anything else.
  return Texts(Prepare(database_,
                       "SELECT path FROM scraps WHERE tenant = ? "
                       "AND path NOT IN (SELECT path FROM paths) "
                       "AND RTRIM(path, '0123456789abcdef') IN ('arrays/', 'results/') "
                       "AND path NOT LIKE '%/'",
                       tenant));
}

void Records::ForgetScraps(const std::string& tenant) {
  Prepare(database_, "DELETE FROM scraps WHERE tenant = ?", tenant).exec();
}

std::set<std::string> Records::TenantsWithScraps() const {
  return Texts({database_, "SELECT tenant FROM scraps"});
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

std::optional<v1::JobRequest> Records::RequestOf(const std::string& id) const {
  SQLite::Statement row = Prepare(
      database_,
      "SELECT request, request_checksum FROM requests JOIN checked USING (job) WHERE job = ?", id);
  if (!row.executeStep() || Checksum(row.getColumn(0).getString()) != row.getColumn(1).getUInt())
    return std::nullopt;
  v1::JobRequest request;
  if (!request.ParseFromString(row.getColumn(0).getString())) return std::nullopt;
  return request;
}

std::set<std::string> Records::Paths() const {
  return Texts({database_, "SELECT path FROM paths"});
}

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
