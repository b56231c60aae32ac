/* Reading a line: with libedit at a capable terminal, and plainly elsewhere. */
#ifndef AGENTD_TERM_EDITOR_H
#define AGENTD_TERM_EDITOR_H

#include <histedit.h>

#include "agentd/term/keyboard.h"

#define EDITOR_PASTES_MAX 64

struct editor {
	/* Set by the caller. */
	struct screen *screen;
	struct keyboard *keyboard;
	void *context;
	/* Should reading stop?  And: wait for something to happen. */
	bool (*interrupted)(void *context);
	void (*wait)(void *context);
	/* The words that Tab completes to, by index; NULL past the last. */
	const char *(*completion)(size_t index);
	bool vi;

	EditLine *line; /* NULL without a capable terminal */
	History *history;
	int history_fd;
	struct buf prompt;
	struct buf insertion;
	struct buf draft;
	bool left;          /* libedit was made to return */
	bool resized;       /* set by the caller, to have the line drawn anew */
	bool at_line_start; /* the terminal's cursor is not within the draft */
	struct buf pastes[EDITOR_PASTES_MAX];
	size_t paste_count;
};

/* Call it before confinement.  history_path may be NULL. */
void editor_init(struct editor *, const char *history_path);
/* Edit line, which may hold a draft.  Output that comes is shown above it. */
enum front_input editor_read(
    struct editor *, const char *prompt, struct buf *line);

/* history.c */
void editor_history_load(struct editor *, const char *path);
void editor_history_add(struct editor *, struct str line);

/* keys.c: the next character for libedit, or false to leave it. */
#define EDITOR_INSERT_KEY 0x1e
bool editor_next_key(struct editor *, wchar_t *);
/* Replace the placeholders of long pastes by their text. */
void editor_expand(const struct editor *, struct buf *line);

#endif
