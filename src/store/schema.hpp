#pragma once

#include <array>

namespace barkonce {

constexpr int application_id = 0x6261726b;  // "bark"

// Entry N takes a database from version N to N + 1. A released entry never changes: add another.
// Times are milliseconds since 1970. The busy tables have no NOT NULL: a statement that could fail halfway
// makes SQLite copy each page that it touches.
constexpr std::array migrations{R"(
CREATE TABLE alerts (
  row INTEGER PRIMARY KEY, key TEXT, source TEXT, seen TEXT, severity TEXT,
  permanent INTEGER, is_on INTEGER, flapping INTEGER, acked INTEGER,
  told_permanent INTEGER, told_severity TEXT, withheld TEXT, steps_taken INTEGER,
  failing_since INTEGER, ok_since INTEGER, announced_at INTEGER, said_at INTEGER, recovered_at INTEGER,
  stop_phase TEXT, resumes INTEGER, stop_at INTEGER,
  summary TEXT, headline TEXT, detail TEXT, command TEXT, cause_class TEXT, cause_line TEXT, labels TEXT,
  blind TEXT, extra TEXT, since INTEGER, seen_at INTEGER, deadline INTEGER,
  incident INTEGER, observations INTEGER
);
-- Only these are looked up on the disk. An index of all keys would double the cost of a storm.
CREATE INDEX alerts_reported ON alerts (key) WHERE source = 'reported';
CREATE INDEX alerts_on ON alerts (incident) WHERE is_on;

CREATE TABLE events (
  sequence INTEGER PRIMARY KEY, incident INTEGER, id TEXT, type TEXT,
  host TEXT, severity TEXT, flapping INTEGER, quiet INTEGER,
  summary TEXT, headline TEXT, detail TEXT, command TEXT, cause_class TEXT, cause_line TEXT, labels TEXT,
  note TEXT, since INTEGER, at INTEGER, ended INTEGER, next_reminder INTEGER, held TEXT,
  observations INTEGER, alert TEXT
);
CREATE INDEX events_by_time ON events (at);
CREATE INDEX recoveries ON events (incident) WHERE type = 'recovered';
-- In runs of 8,192 events, so that a storm rewrites the pages of the last run, and not of the whole index.
CREATE INDEX events_by_alert ON events (sequence >> 13, alert, at);
CREATE VIEW runs AS WITH RECURSIVE counted (run) AS (
  SELECT (SELECT min(sequence) FROM events) >> 13
  UNION ALL SELECT run + 1 FROM counted WHERE run < (SELECT max(sequence) FROM events) >> 13
) SELECT run FROM counted;

-- The outbox, the dead letters, and the record of every delivery.
CREATE TABLE parcels (
  event INTEGER, route TEXT, fate TEXT,
  direct INTEGER, edit INTEGER, standing INTEGER, revived INTEGER,
  queued_at INTEGER, attempts TEXT, forgiven INTEGER, remark TEXT,
  PRIMARY KEY (event, route)
) WITHOUT ROWID;
-- Not IN, for which SQLite would build a table at each insert.
CREATE INDEX parcels_undelivered ON parcels (event)
  WHERE fate = 'waiting' OR fate = 'sending' OR fate = 'dead';
CREATE VIEW undelivered AS SELECT * FROM parcels INDEXED BY parcels_undelivered
  WHERE fate = 'waiting' OR fate = 'sending' OR fate = 'dead';

-- Small documents that are only ever read whole: silences, channels' health, log cursors.
CREATE TABLE notes (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID;

CREATE TABLE jobs (
  name TEXT, key TEXT, phase TEXT NOT NULL, status INTEGER, at INTEGER, PRIMARY KEY (name, key)
) WITHOUT ROWID;
CREATE TABLE job_letters (id TEXT PRIMARY KEY, name TEXT, key TEXT, at INTEGER, attempts TEXT, remark TEXT);
)"};

}  // namespace barkonce
