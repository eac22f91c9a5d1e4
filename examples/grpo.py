"""A few steps of GRPO on a CPU, with gca's judge as the reward.

    pip install torch trl
    python examples/grpo.py

The judge is simulated, and made to fail now and then. For a real one, give `panel=` or `judge=` in
place of `simulate=`, with a `budget=`.
"""

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from gca import api

material = {"scenes": "open", "prompts": "open"}

with api.Evaluator(name="grpo", simulate={"faults": 0.7}, **material) as evaluator:
    trainer = GRPOTrainer(
        model="HuggingFaceTB/SmolLM2-135M-Instruct",
        reward_funcs=api.trl_reward(evaluator),
        train_dataset=Dataset.from_list(api.training_rows(**material)),
        args=GRPOConfig(
            output_dir="grpo",
            max_steps=3,
            per_device_train_batch_size=4,
            num_generations=4,
            max_completion_length=32,
            logging_steps=1,
            save_strategy="no",
            use_cpu=True,
            bf16=False,
        ),
    )
    trainer.train()

print(api.replay(evaluator.id).matches, evaluator.results())
logged = [step["rewards/gca/mean"] for step in trainer.state.log_history if "reward" in step]
rewards = [row["reward"] for row in api.session_rows(evaluator.id)]
for step, mean in enumerate(logged):
    print(
        f"step {step + 1}: TRL logged a mean of {mean:.4f}; the store has", rewards[4 * step :][:4]
    )
