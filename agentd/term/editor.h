/* Reading a line: with libedit at a capable terminal, and plainly elsewhere. */
#ifndef AGENTD_TERM_EDITOR_H
#define AGENTD_TERM_EDITOR_H

#include <histedit.h>

#include "agentd/term/keyboard.h"

#define EDITOR_PASTES_MAX 64

/* A line that is being typed. */
struct draft {
	struct buf text;
	size_t after; /* how many of its characters follow the cursor */
};

enum editor_use {
	EDITOR_PROMPT,
	EDITOR_ANSWER, /* to a question */
	EDITOR_AHEAD /* during a turn: it shows only while it holds something */
};

struct editor {
	/* Set by the caller. */
	struct screen *screen;
	struct keyboard *keyboard;
	const struct front_setup *setup; /* for vi and complete() */
	void *context;
	/* Should reading stop?  And: wait for something to happen. */
	bool (*interrupted)(void *context);
	void (*wait)(void *context, uint64_t most_ms);

	EditLine *line; /* NULL without a capable terminal */
	History *history;
	int history_fd;
	struct buf pastes[EDITOR_PASTES_MAX];
	size_t paste_count;

	/* Of one editor_read(). */
	bool reading;
	enum editor_use use;
	const char *prompt;
	struct draft *draft;
	struct buf insertion;
	size_t step_back; /* after the insertion, by so many characters */
	enum front_input result; /* FRONT_LINE, until something else ends it */
	unsigned leaving;        /* keys that libedit has had since then */
};

/* Call it before confinement.  history_path may be NULL. */
void editor_init(struct editor *, const char *history_path);
/* Edit the draft.  Output that comes meanwhile is shown above it. */
enum front_input editor_read(
    struct editor *, enum editor_use, const char *prompt, struct draft *);
/* Put the line as it now stands into the screen's footer. */
void editor_show(struct editor *);
/* Add a line that was entered to the output. */
void editor_echo(struct screen *, const char *prompt, struct str line);

/* complete.c: what Tab does. */
void editor_complete(struct editor *);

/* history.c */
void editor_history_load(struct editor *, const char *path);
/* False if the line is one that is not kept. */
bool editor_history_add(struct editor *, struct str line);
void editor_history_save(const struct editor *, struct str line);

/* keys.c: the next character for libedit; false once result is set. */
#define EDITOR_INSERT_KEY 0x1e
bool editor_next_key(struct editor *, wchar_t *);
/* Replace the placeholders of long pastes by their text. */
void editor_expand(const struct editor *, struct buf *line);

#endif
