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
)",
                                R"(
-- The events and deliveries may be millions of rows, so they are renamed and not copied.
DROP VIEW runs;
DROP INDEX events_by_alert;
ALTER TABLE events RENAME COLUMN incident TO firing_id;
ALTER TABLE events RENAME COLUMN held TO suppressed_by;
CREATE INDEX events_by_alert ON events (alert, at);

DROP VIEW undelivered;
DROP INDEX parcels_undelivered;
ALTER TABLE parcels RENAME TO deliveries;
ALTER TABLE deliveries RENAME COLUMN fate TO state;
ALTER TABLE deliveries RENAME COLUMN direct TO no_fallback;
ALTER TABLE deliveries RENAME COLUMN standing TO retry_on_recovery;
ALTER TABLE deliveries RENAME COLUMN revived TO retried_after_refusal;
ALTER TABLE deliveries RENAME COLUMN forgiven TO attempts_before_retry;
ALTER TABLE deliveries RENAME COLUMN remark TO reason;
ALTER TABLE deliveries ADD COLUMN reached_channel TEXT DEFAULT '';
UPDATE deliveries SET
  reached_channel = iif(reason LIKE 'it reached %', replace(substr(reason, 12), ' by another route', ''), ''),
  reason = CASE reason
    WHEN 'an earlier message about this alert had not left yet' THEN 'earlier_event_waits'
    WHEN 'a newer event of this alert replaced it' THEN 'replaced'
    WHEN 'this channel was not told of the firing' THEN 'firing_not_sent'
    WHEN 'a digest is not edited' THEN 'digest_not_edited'
    WHEN 'the first message could not be edited' THEN 'edit_failed'
    WHEN 'no channel is left that could take it' THEN 'no_channel'
    WHEN 'it was refused' THEN 'refused'
    WHEN 'no channel took it within give_up_after' THEN 'expired'
    WHEN 'barkonce ended while sending it, and at_most_once forbids a resend' THEN 'interrupted'
    WHEN 'it may have arrived, and at_most_once forbids a resend' THEN 'maybe_sent'
    ELSE 'other_route' END
  WHERE reason != '';
CREATE INDEX deliveries_undelivered ON deliveries (event)
  WHERE state = 'waiting' OR state = 'sending' OR state = 'dead';
CREATE VIEW undelivered AS SELECT * FROM deliveries INDEXED BY deliveries_undelivered
  WHERE state = 'waiting' OR state = 'sending' OR state = 'dead';

ALTER TABLE alerts RENAME TO old_alerts;
CREATE TABLE alerts (
  id INTEGER PRIMARY KEY, key TEXT, source TEXT, verdict TEXT, severity TEXT,
  permanent INTEGER, is_on INTEGER, flapping INTEGER, acked INTEGER,
  notified_permanent INTEGER, notified_severity TEXT, suppressed_by TEXT, escalation_steps INTEGER,
  failing_since INTEGER, ok_since INTEGER, first_notified_at INTEGER, last_notified_at INTEGER,
  recovered_at INTEGER, stop_phase TEXT, resumes INTEGER, stop_at INTEGER,
  summary TEXT, headline TEXT, detail TEXT, command TEXT, cause_class TEXT, cause_line TEXT, labels TEXT,
  check_error TEXT, since INTEGER, observed_at INTEGER, deadline INTEGER, firing_id INTEGER,
  observations INTEGER, starts_at INTEGER, annotations TEXT, generator_url TEXT
);
-- The column `extra` held a time, followed by the members of a JSON object.
INSERT INTO alerts SELECT row, key, source, seen, severity, permanent, is_on, flapping, acked,
  told_permanent, told_severity, withheld, steps_taken, failing_since, ok_since, announced_at, said_at,
  recovered_at, stop_phase, resumes, stop_at, summary, headline, detail, command, cause_class, cause_line,
  labels, blind, since, seen_at, deadline, incident, observations, CAST(nullif(extra, '') AS INTEGER),
  iif(json_valid(posted),
    (SELECT json_group_array(json_array(each.key, each.value)) FROM json_each(posted, '$.annotations') each), NULL),
  iif(json_valid(posted), json_extract(posted, '$.generatorURL'), NULL)
  FROM (SELECT *, '{' || substr(extra, instr(extra, '"')) || '}' AS posted FROM old_alerts);
DROP TABLE old_alerts;
CREATE INDEX alerts_reported ON alerts (key) WHERE source = 'reported';
CREATE INDEX alerts_on ON alerts (firing_id) WHERE is_on;

ALTER TABLE job_letters RENAME TO job_dead_letters;
ALTER TABLE job_dead_letters ADD COLUMN cut_off INTEGER;
UPDATE job_dead_letters SET cut_off = remark = 'it was cut off';
ALTER TABLE job_dead_letters DROP COLUMN remark;

-- Each kind of note becomes a table.
CREATE TABLE checkpoints (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
INSERT INTO checkpoints SELECT key, value FROM notes WHERE kind = 'memory';
DELETE FROM notes WHERE kind = 'memory' OR NOT json_valid(value);

CREATE TABLE properties (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO properties SELECT key, CAST(value AS INTEGER) FROM notes WHERE kind = 'count';

CREATE TABLE silences (
  id TEXT PRIMARY KEY, glob TEXT, matchers TEXT, starts_at INTEGER, ends_at INTEGER, updated_at INTEGER,
  created_by TEXT, comment TEXT, annotations TEXT
) WITHOUT ROWID;
INSERT INTO silences SELECT key, json_extract(value, '$.glob'), json_extract(value, '$.matchers'),
  json_extract(value, '$.starts'), json_extract(value, '$.ends'), json_extract(value, '$.updated'),
  json_extract(value, '$.who'), json_extract(value, '$.comment'), json_extract(value, '$.annotations')
  FROM notes WHERE kind = 'silence';

CREATE TABLE channels (
  name TEXT PRIMARY KEY, failures INTEGER, open_until INTEGER, halted_until INTEGER, not_before INTEGER,
  delivered_at INTEGER, error TEXT, checkpoint TEXT, settings_hash TEXT, credential_hash TEXT
) WITHOUT ROWID;
INSERT INTO channels SELECT key, json_extract(value, '$.breaker.failures'),
  json_extract(value, '$.breaker.open_until'), json_extract(value, '$.halted_until'),
  json_extract(value, '$.not_before'), json_extract(value, '$.delivered_at'), json_extract(value, '$.error'),
  json_extract(value, '$.memory'), json_extract(value, '$.settings'), json_extract(value, '$.credential')
  FROM notes WHERE kind = 'channel';

CREATE TABLE notification_log (firing_id INTEGER PRIMARY KEY, message_ids TEXT, recovered INTEGER);
INSERT INTO notification_log SELECT CAST(key AS INTEGER), json_extract(value, '$.receipts'),
  json_extract(value, '$.over') FROM notes WHERE kind = 'audience';

CREATE TABLE job_breakers (
  name TEXT, value_hash TEXT, failures INTEGER, open_until INTEGER, PRIMARY KEY (name, value_hash)
) WITHOUT ROWID;
INSERT INTO job_breakers SELECT substr(key, 1, instr(key, char(10)) - 1), substr(key, instr(key, char(10)) + 1),
  json_extract(value, '$.failures'), json_extract(value, '$.open_until') FROM notes WHERE kind = 'job_breaker';
DROP TABLE notes;
)"};

}  // namespace barkonce
