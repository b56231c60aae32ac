/* Reading logs for others: on resume, on replay, and for agentctl. */
#include <string.h>
#include <unistd.h>

#include "audit-proc/audit.h"
#include "audit-proc/events.h"
#include "lib/base/fields.h"
#include "lib/text/utf8.h"

#define GLANCE_RECORDS 64 /* in which to find the first prompt */
#define GLANCE_PROJECT (12 * KIB)
#define GLANCE_PROMPT 256
#define GLANCE_BEFORE 20 /* bytes shown before the words that were found */

/* A reader does nothing else meanwhile, so waiting for it is safe. */
static void
send_record(struct hub *hub, enum proc_id reader, const struct record *record)
{
	SEND(hub, reader, record, .seq = (uint64_t)record->seq,
	    .ts = record->ts, .from = record->from, .event = record->event,
	    .fields = record->fields);
	channel_flush(hub, reader);
}

/* A replayed log is trusted no more than a model, so an edited one will do. */
void
audit_on_replay(void *context, const struct imsg *message)
{
	struct audit *audit = context;
	struct record record;
	struct scan scan;

	if (!(audit->setup.flags & FLAG_REPLAY))
		channel_violation(message, "this session is not a replay");
	audit->earlier = message->fd;
	audit->earlier_size = scan_size(message->fd);
	scan_init(&scan, audit->earlier, audit->earlier_size, STR(""));
	if (!scan_next(&scan, &record))
		fatal_status(STATUS_USAGE,
		    "the file to replay holds no record; give a session's audit.jsonl");
	if (record.version != RECORD_VERSION)
		fatal_status(STATUS_USAGE, "the log to replay is %s",
		    buf_text(&scan.chain.problem));
	scan_verify(&scan);
	if (scan.chain.problem.len > 0)
		child_notice(&audit->hub, NOTICE_WARNING,
		    "the log to replay is %s", buf_text(&scan.chain.problem));
	scan_free(&scan);
}

void
audit_on_records_get(void *context, const struct imsg *message)
{
	struct audit *audit = context;
	bool replay = audit->setup.flags & FLAG_REPLAY;
	unsigned reader = PROC_BIT(message->from);
	struct record record;
	struct scan scan;

	if (audit->earlier < 0)
		channel_violation(message, "there is no earlier log");
	scan_init(&scan, audit->earlier, audit->earlier_size, STR(""));
	while (scan_next(&scan, &record)) {
		const struct log_event *event = events_find(record.event);

		if (!replay && scan.chain.problem.len > 0)
			fatal("the log changed while it was being read");
		if (event != NULL &&
		    ((replay ? event->on_replay : event->on_resume) & reader))
			send_record(&audit->hub, message->from, &record);
	}
	scan_free(&scan);
	SEND(&audit->hub, message->from, records_end, 0);
}

void
audit_on_read(void *context, const struct imsg *message)
{
	struct audit *audit = context;
	struct scan scan;
	const struct chain *chain = &scan.chain;
	struct record record;
	uint64_t hash_line = 0;

	scan_init(&scan, message->fd, scan_size(message->fd),
	    message->log_read.session);
	while (scan_next(&scan, &record) && chain->problem.len == 0) {
		if (str_is_nocase(message->log_read.hash, chain->hash))
			hash_line = chain->lines;
		if (message->log_read.with_records)
			send_record(&audit->hub, PROC_AGENTD, &record);
	}
	SEND(&audit->hub, PROC_AGENTD, log_report, .lines = chain->lines,
	    .records = (uint64_t)chain->records, .ended = chain->ended,
	    .torn = chain->torn, .hash_line = hash_line,
	    .hash = str_from(chain->hash), .problem = buf_str(&chain->problem));
	scan_free(&scan);
	close(message->fd);
}

/* A prompt or a reply, from a little before the words that are wanted. */
static struct str
find_words(const struct record *record, const char *wanted)
{
	struct str text = fields_string(record->fields, "text");
	const char *found;
	size_t at, start;

	if ((!str_is(record->event, "user_message") &&
		!str_is(record->event, "llm_response")) ||
	    text.len == 0 || (found = strcasestr(text.ptr, wanted)) == NULL)
		return STR("");
	at = start = (size_t)(found - text.ptr);
	for (size_t i = at + 1; i-- > 0 && at - i <= GLANCE_BEFORE;) {
		if (i == 0 || text.ptr[i - 1] == ' ' || text.ptr[i - 1] == '\n')
			start = i;
		if (i > 0 && text.ptr[i - 1] == '\n')
			break;
	}
	return str_slice(text, start, text.len);
}

/* agentctl sends every log before it reads an answer, so this never waits. */
void
audit_on_glance(void *context, const struct imsg *message)
{
	struct audit *audit = context;
	struct buf project = { 0 };
	struct str prompt = { 0 }, wanted = message->log_glance.wanted;
	struct record record;
	struct scan scan;

	scan_init(&scan, message->fd, scan_size(message->fd), STR(""));
	while (prompt.len == 0 &&
	    (wanted.len > 0 || scan.chain.records < GLANCE_RECORDS) &&
	    scan_next(&scan, &record)) {
		if (str_is(record.event, "session_start"))
			buf_set(
			    &project, fields_string(record.fields, "project"));
		else if (wanted.len > 0)
			prompt = find_words(&record, wanted.ptr);
		else if (str_is(record.event, "user_message"))
			prompt = fields_string(record.fields, "text");
	}
	SEND(&audit->hub, PROC_AGENTD, log_summary,
	    .ended = scan_has_ended(message->fd),
	    .project = utf8_head(buf_str(&project), GLANCE_PROJECT),
	    .prompt = utf8_head(prompt, GLANCE_PROMPT));
	buf_free(&project);
	scan_free(&scan);
	close(message->fd);
}
