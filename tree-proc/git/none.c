/* With no door for git, the workspace has no repository. */
#include "tree-proc/tree.h"

/* clang-format off */
bool git_open(struct tree *t UNUSED, struct confine_path *p UNUSED) { return false; }
void git_forget(struct tree *t UNUSED) {}
void git_start(struct tree *t UNUSED) {}
void git_begin_turn(struct tree *t UNUSED) {}
void git_bring_in(struct tree *t UNUSED, enum git_entry e UNUSED) {}
bool git_run_paths(struct tree *t UNUSED, struct buf *b UNUSED) { return true; }
void git_excludes(struct tree *t UNUSED, struct str p UNUSED, struct buf *b UNUSED) {}
bool git_is_tracked(struct tree *t UNUSED, struct str p UNUSED) { return false; }
void git_look(struct tree *t UNUSED) {}
enum git_hold git_holds(struct tree *t UNUSED, struct str p UNUSED) { return GIT_FREE; }
bool git_settle(struct tree *t UNUSED, bool c UNUSED) { return false; }
void git_resume(struct tree *t UNUSED) {}
void git_describe(struct tree *t UNUSED, struct account *a UNUSED) {}
bool git_waits(struct tree *t UNUSED) { return false; }
void git_offer(struct tree *t UNUSED) {}
void git_accept(struct tree *t UNUSED, struct str s UNUSED) {}
void git_apply(struct tree *t UNUSED, struct str s UNUSED) {}
void git_discard(struct tree *t UNUSED, struct str s UNUSED) {}
bool git_restore(struct tree *t UNUSED, struct str s UNUSED, bool r UNUSED) { return true; }
