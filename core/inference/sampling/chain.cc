#include "core/inference/sampling/chain.h"

namespace gradport::sampling {

void Chain::Propose(const Settings& settings, Batch& batch) {
  if (!under_way_) {
    const inference::Random random(settings.seed, inference::Random::Purpose::kTransition, number_,
                                   tally_.iterations, /*element=*/adaptation_.searching());
    trajectory_.Begin(position_, adaptation_.metric(), adaptation_.NextTrajectory(settings),
                      random);
    under_way_ = true;
  }
  trajectory_.Propose(adaptation_.metric(), batch, number_);
}

bool Chain::Receive(const Settings& settings, const Batch& batch) {
  under_way_ = !trajectory_.Receive(adaptation_.metric(), batch, number_);
  if (under_way_) return false;
  tally_.gradients += trajectory_.transition().n_steps;
  if (adaptation_.searching()) {
    adaptation_.Search(settings, trajectory_);
    return false;
  }
  EndIteration(settings);
  return true;
}

void Chain::EndIteration(const Settings& settings) {
  const int64_t iteration = tally_.iterations++;
  const bool moved = trajectory_.chosen().x != position_.x;
  position_ = trajectory_.chosen();
  if (iteration < settings.warmup) {
    adaptation_.Learn(settings, iteration, trajectory_, moved);
    return;
  }
  const Transition transition = trajectory_.transition();
  tally_.divergences += transition.diverging;
  tally_.at_max_tree_depth += transition.tree_depth == settings.max_tree_depth;
  if ((iteration - settings.warmup) % settings.thin != 0) return;
  const double* x = position_.x.data();
  kept_.flat.insert(kept_.flat.end(), x, x + position_.x.size());
  kept_.transitions.push_back(transition);
}

void Chain::Idle(Batch& batch) const {
  batch.x.col(number_) = position_.x;
  batch.modes.col(number_) = position_.modes;
}

Kept Chain::Take(int64_t count) {
  const auto take = [](auto& list, int64_t length) {
    std::remove_reference_t<decltype(list)> front(list.begin(), list.begin() + length);
    list.erase(list.begin(), list.begin() + length);
    return front;
  };
  kept_.first += count;
  return {kept_.first - count, take(kept_.flat, count * position_.x.size()),
          take(kept_.transitions, count)};
}

}  // namespace gradport::sampling
