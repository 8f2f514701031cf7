#include <stdio.h>
#include <string.h>

#include "photogloss.h"

static const PhotoglossDescriptor DESCRIPTORS[] = {
    {.name = "note-tags", .version = "1", .input = PHOTOGLOSS_INPUT_ON_DEMAND, .scope = PHOTOGLOSS_SCOPE_TAGS},
    {.name = "note-text", .version = "1", .input = PHOTOGLOSS_INPUT_ON_DEMAND, .scope = PHOTOGLOSS_SCOPE_TEXT_LINES}};

static int32_t open_notes(const PhotoglossHost *host, PhotoglossInstance *instance, const PhotoglossReply *reply) {
    instance->descriptors = DESCRIPTORS;
    instance->descriptor_count = 2;
    return PHOTOGLOSS_OK;
}

static int32_t describe(void *state, const PhotoglossPhoto *photo, uint64_t mask, const PhotoglossReply *reply) {
    char text[4096];
    snprintf(text, sizeof text, "%s.txt", photo->path);
    FILE *note = fopen(text, "r");
    if (!note) return PHOTOGLOSS_OK;
    reply->tag(reply->context, 0, "has a note", 1.0f, NULL);
    while (fgets(text, sizeof text, note)) {
        text[strcspn(text, "\r\n")] = 0;
        reply->text_line(reply->context, 1, text, 1.0f, &(PhotoglossBox){0, 0, 1, 1});
    }
    fclose(note);
    return PHOTOGLOSS_OK;
}

const PhotoglossPlugin *photogloss_plugin(void) {
    static const PhotoglossPlugin plugin = {
        .abi_version = PHOTOGLOSS_ABI_VERSION, .name = "notes", .open = open_notes, .describe = describe};
    return &plugin;
}
