# PPO settings for rl-baselines3-zoo. docs/reference/libraries.md has the command and the score.
Pursuit-v0:
  env_kwargs: {observation: features, actions: offset}
  normalize: {norm_obs: false, norm_reward: true}
  policy: MlpPolicy
  policy_kwargs: "dict(net_arch=[128, 128], activation_fn=nn.ReLU)"
  n_timesteps: 600000
  n_envs: 256
  n_steps: 16
  batch_size: 1024
  n_epochs: 3
  learning_rate: lin_3e-3
  gamma: 1.0  # games are short, and the score is their plain sum
  gae_lambda: 0.7
  ent_coef: 0.005
