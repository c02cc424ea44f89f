# Whether to reconstruct a teacher's features, how much, and on what schedule.
loss.reconstruction: [0, 0.3, 1, 3]                      # λ; 0 removes the VAE and the GAN
loss.adversarial: [0, 0.02]                              # 0 removes the GAN
loss.box: {low: 0.5, high: 2.5, log: true}               # γ1
loss.classification: {low: 0.5, high: 2.5, log: true}    # γ2
optimizer.learning_rate: {low: 0.0015, high: 0.006, log: true}
schedule.warmup_steps: {low: 20, high: 200, log: true}
