/* The skills that the project and the user offer.  No I/O. */
#ifndef LLM_SKILLS_H
#define LLM_SKILLS_H

#include "lib/base/buf.h"

#define SKILLS_MAX 200
#define SKILL_NAME_MAX 64
#define SKILL_DESCRIPTION_MAX KIB
/* In the system prompt.  Past this, the descriptions are shortened. */
#define SKILLS_DESCRIPTIONS_MAX (16 * KIB)

struct skill {
	struct buf name;
	struct buf description; /* one line */
	struct buf path;        /* of its SKILL.md, and normal */
	bool is_for_model;
	bool is_for_user;
};

struct skills {
	struct skill *each;
	size_t count;
};

/*
 * The catalogue has each skill's path on a line, then the lines of its front
 * matter, each after a tab.  The first of a name wins.  A line is appended to
 * warnings for each skill that is left out.
 */
void skills_parse(struct skills *, struct str catalogue, struct buf *warnings);
void skills_free(struct skills *);

/* The one that a line starting with /name calls for, or NULL. */
const struct skill *skills_invoked(const struct skills *, struct str line);
const struct skill *skills_at(const struct skills *, struct str path);
/* Append a line for each that the model may choose. */
void skills_describe(struct buf *, const struct skills *);
/* Append an object with name and description for each that the user may. */
void skills_list(struct buf *, const struct skills *);

#endif
