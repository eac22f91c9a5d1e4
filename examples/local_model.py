"""A transformers model as the actor, in this process, with no server.

    pip install torch transformers
    gca run --actor examples/local_model.py:act --actor-concurrency 1 --actor-max-tokens 48 \\
        --simulate --scenes open --prompts open --limit 1

Give a --panel in place of --simulate for a real judge.
"""

from transformers import AutoModelForCausalLM, AutoTokenizer

from gca import api

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")


def act(call: api.Call) -> api.Answer:
    inputs = tokenizer.apply_chat_template(
        call.messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    sampling = (
        {"do_sample": True, "temperature": float(call.temperature)} if call.temperature else {}
    )
    asked = inputs["input_ids"].shape[1]
    said = model.generate(**inputs, **sampling, max_new_tokens=call.max_tokens)[0, asked:]
    return api.Answer(
        text=tokenizer.decode(said, skip_special_tokens=True),
        input_tokens=asked,
        output_tokens=len(said),
        truncated=said[-1].item() != tokenizer.eos_token_id,
    )
