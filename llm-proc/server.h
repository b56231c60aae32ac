/* What to ask a local model server, and what its answers mean.  No I/O. */
#ifndef LLM_SERVER_H
#define LLM_SERVER_H

#include "lib/conf/conf.h"

#define SERVER_NUMBER_MAX 32

/*
 * The first three are GETs, asked in this order until one is understood.  The
 * others are only for a server that has answered as Ollama.
 */
enum question {
	QUESTION_NONE,
	QUESTION_OLLAMA_LOADED,
	QUESTION_LLAMA_CPP,
	QUESTION_MODELS, /* vLLM and others */
	QUESTION_OLLAMA_MODEL,
	QUESTION_OLLAMA_LOAD, /* only a loaded model has a known window */
	QUESTION_OLLAMA_WINDOW
};

/* Zeroed when the model changes. */
struct server {
	bool must_know; /* set by the caller: worth loading the model for */
	bool is_ollama;
	uint64_t context; /* tokens, or 0 */
	/* For Ollama: JSON numbers.  Otherwise empty. */
	char temperature[SERVER_NUMBER_MAX];
	char top_p[SERVER_NUMBER_MAX];
};

/* QUESTION_NONE if the server is not local, or nothing is wanted from it. */
enum question server_first_question(const struct conf *);
/* Append the question's URL, and its body if it is a POST. */
void server_write_question(
    struct buf *url, struct buf *body, enum question, const struct conf *);
/* Take an answer, which may be anything, and return the next question. */
enum question server_read_answer(
    struct server *, enum question, const struct conf *, struct str answer);

#endif
