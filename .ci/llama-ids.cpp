// Ask llama.cpp for ids:  llama-ids MODEL.gguf [TOKENS_TO_GENERATE] < texts
//
// Each text ends with the byte 0xFF, which UTF-8 never holds. For each, one line of ids is printed:
// those of the text, with no BOS, or else those that the model generates after it, greedily.
#include <iostream>
#include <string>
#include <vector>

#include "llama.h"

using Ids = std::vector<llama_token>;

static Ids encode(const llama_vocab *vocab, const std::string &text) {
    Ids ids(4 * text.size() + 16);
    ids.resize(llama_tokenize(vocab, text.data(), text.size(), ids.data(), ids.size(), false, true));
    return ids;
}

static Ids generate(llama_model *model, Ids next, size_t count) {
    llama_context_params options = llama_context_default_params();
    options.n_ctx = 256;
    options.n_threads = options.n_threads_batch = 1;
    llama_context *context = llama_init_from_model(model, options);
    llama_sampler *greedy = llama_sampler_init_greedy();
    Ids ids;
    while (ids.size() < count) {
        if (!context || llama_decode(context, llama_batch_get_one(next.data(), next.size()))) exit(1);
        next = {llama_sampler_sample(greedy, context, -1)};
        ids.push_back(next[0]);
    }
    llama_sampler_free(greedy);
    llama_free(context);
    return ids;
}

int main(int argc, char **argv) {
    const size_t count = argc > 2 ? std::stoul(argv[2]) : 0;
    llama_backend_init();
    llama_model_params options = llama_model_default_params();
    options.vocab_only = count == 0;
    llama_model *model = argc > 1 ? llama_model_load_from_file(argv[1], options) : nullptr;
    if (!model) return 1;
    for (std::string text; std::getline(std::cin, text, '\xff');) {
        const Ids ids = encode(llama_model_get_vocab(model), text);
        for (llama_token id : count ? generate(model, ids, count) : ids) std::cout << id << ' ';
        std::cout << '\n';
    }
}
