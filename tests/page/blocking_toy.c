/* The toy plugin, except that embedding the text "block:PATH" blocks until the FIFO at PATH is closed by its writer. */
#include <stdio.h>

#define photogloss_plugin get_toy_plugin
#include "../support/toy.c"
#undef photogloss_plugin

static int32_t embed_text_after_fifo(void *state, uint32_t descriptor, const char *text, const PhotoglossReply *reply) {
    static const char PREFIX[] = "block:";
    FILE *fifo = strncmp(text, PREFIX, strlen(PREFIX)) == 0 ? fopen(text + strlen(PREFIX), "r") : NULL;
    if (fifo) {
        fgetc(fifo);
        fclose(fifo);
    }
    return get_toy_plugin()->embed_text(state, descriptor, text, reply);
}

const PhotoglossPlugin *photogloss_plugin(void) {
    static PhotoglossPlugin plugin;
    plugin = *get_toy_plugin();
    plugin.embed_text = embed_text_after_fifo;
    return &plugin;
}
