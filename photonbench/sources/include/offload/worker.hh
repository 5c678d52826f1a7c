// One thread's offload. For the length of each event it hooks into stepping, stacking and the tracking of optical
// photons; between events Geant4 is as the application made it.
#pragma once

#include "G4StateManager.hh"
#include "G4VStateDependent.hh"
#include "G4VTrackingManager.hh"
#include "recorder.hh"
#include "session.hh"

namespace photonbench::offload {

// The thread's state manager owns it.
class Worker : public G4VStateDependent, G4UserSteppingAction, G4UserStackingAction, G4VTrackingManager {
 public:
  explicit Worker(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  G4bool Notify(G4ApplicationState next) override {
    const G4ApplicationState last = G4StateManager::GetStateManager()->GetCurrentState();
    if (last == G4State_Idle && next == G4State_GeomClosed && G4Threading::IsMasterThread()) session_->StartRun();
    if (last == G4State_GeomClosed && next == G4State_EventProc) StartEvent();
    if (last == G4State_EventProc && next == G4State_GeomClosed) EndEvent();
    if (last == G4State_GeomClosed && next == G4State_Idle) EndRun();
    return true;
  }

 private:
  static constexpr std::uint64_t kPhotonsAtOnce = 1 << 22;
  static constexpr std::size_t kGenstepsAtOnce = 1 << 17;  // which also bounds the memory of waiting tracks

  struct RunState {
    std::shared_ptr<Plan> plan;
    Processes processes;
    LightProcesses light;
    std::optional<Places> places;  // if photons are offloaded
    Pending pending;
  };

  void StartEvent() {
    if (!run_) {
      run_ = std::make_unique<RunState>();
      run_->processes = Processes::OfThisThread();
      run_->plan = session_->PlanOfRun(run_->processes, channel_);
      if (run_->plan->geometry) run_->places.emplace(*run_->plan->geometry);
      if (!recorder_) recorder_ = Recorder::IfAsked();
    }
    if (recorder_) recorder_->StartEvent();
    SetHooks(true);
  }

  void EndEvent() {
    if (!run_) return;
    SetHooks(false);
    if (recorder_) recorder_->EndEvent(IsOffloading());
    run_->pending.Clear();
    if (IsOffloading()) run_->places->Trim();
  }

  void EndRun() {
    run_.reset();
    if (recorder_) recorder_->EndRun();
  }

  static bool IsAborted() { return G4EventManager::GetEventManager()->GetConstCurrentEvent()->IsAborted(); }
  bool IsOffloading() const { return run_->places.has_value(); }
  bool CollectsSteps() const { return IsOffloading() && !run_->plan->needs_tracks; }
  bool MergesHits() const { return bool(run_->plan->settings.merged_callback); }

  // The event manager keeps its own pointers to the user's actions, so the application still finds those.
  void SetHooks(bool is_on) {
    if (!IsOffloading() && !recorder_) return;
    G4EventManager& events = *G4EventManager::GetEventManager();
    stepping_action_ = events.GetUserSteppingAction();
    stacking_action_ = events.GetUserStackingAction();
    events.GetTrackingManager()->GetSteppingManager()->SetUserAction(is_on ? this : stepping_action_);
    events.GetStackManager()->SetUserStackingAction(is_on ? this : stacking_action_);
    if (IsOffloading()) photon_->SetTrackingManager(is_on ? this : nullptr);
    if (CollectsSteps()) run_->light.SetStacking(!is_on);
    has_merged_ = false;
  }

  void UserSteppingAction(const G4Step* step) override {
    if (stepping_action_) stepping_action_->UserSteppingAction(step);
    const std::uint64_t waiting = run_->pending.photons;
    if (CollectsSteps()) run_->light.Collect(*step, run_->pending);
    if (!recorder_) return;
    recorder_->AddPhotons(run_->pending.photons - waiting);
    recorder_->NoteStep(*step, run_->processes);
  }

  void PrepareNewEvent() override {
    if (stacking_action_) stacking_action_->PrepareNewEvent();
  }

  G4ClassificationOfNewTrack ClassifyNewTrack(const G4Track* track) override {
    if (recorder_ && track->GetDefinition() == photon_ && track->GetCurrentStepNumber() == 0) {
      const G4VProcess* creator = track->GetCreatorProcess();
      recorder_->AddPhotons(!creator || (creator != run_->processes.wls && creator != run_->processes.wls2));
    }
    return stacking_action_ ? stacking_action_->ClassifyNewTrack(track) : stackManager->GetDefaultClassification();
  }

  // The urgent stack has run dry, so Geant4 would have tracked all these photons by now. Every event ends with this.
  void NewStage() override {
    if (IsOffloading()) Flush();
    if (stacking_action_) stacking_action_->NewStage();
    if (IsOffloading() && stackManager->GetNUrgentTrack() + stackManager->GetNWaitingTrack() == 0) DeliverMergedHits();
  }

  void HandOverOneTrack(G4Track* track) override {
    const G4ThreeVector& polarization = track->GetPolarization();
    if (std::abs(polarization.dot(track->GetMomentumDirection())) < 1e-4 && std::abs(polarization.mag2() - 1) < 1e-4) {
      run_->pending.Add(track);
      if (run_->pending.gensteps.size() >= kGenstepsAtOnce) Flush();
      return;
    }
    if (!std::exchange(has_named_polarization_, true)) {
      Say("Geant4 itself tracks optical photons whose polarization is not a unit vector at right angles to their "
          "direction. Correct the polarization where they are made.");
    }
    TrackInGeant4(*track);
    delete track;
  }

  void Flush() {
    Pending& pending = run_->pending;
    if (pending.photons > 0 && !IsAborted()) {
      Session::Watch(*run_->plan, run_->processes, pending, *channel_);
      Propagate();
    }
    pending.Clear();
  }

  // A large event takes several requests. The engine works on the next while this thread replays the last.
  void Propagate() {
    // Geant4 seeds each event by itself, so these streams do not depend on the threads.
    const auto draw = [] { return std::uint64_t(G4UniformRand() * (1 << 30)); };
    const std::uint64_t high = draw(), first_id = high << 30 | draw();
    Replay replay(run_->processes, *run_->places, run_->pending);
    std::uint64_t most = kPhotonsAtOnce, asked = Request(0, most, first_id);
    for (std::uint64_t row = 0; asked > 0;) {
      const Message answer = channel_->Receive();
      const std::size_t count = answer.bytes / sizeof(LoggedStep);
      const LoggedStep* steps = channel_->Reserve<LoggedStep>(count);
      const std::int64_t first_row = std::int64_t(row) - std::int64_t(answer.first_row);
      row += answer.photons;
      if (answer.photons < asked) most = answer.photons;  // the log had no room for more
      asked = 0;
      if (row < run_->pending.photons && !IsAborted()) {
        if (!MergesHits()) SwitchChannel();
        asked = Request(row, most, first_id);
      }
      replay.Run(steps, steps + count, first_row);
    }
    has_merged_ |= MergesHits();
  }

  // An answer stays in its channel's memory until it is replayed, so the next request needs another.
  void SwitchChannel() {
    if (!spare_channel_) spare_channel_ = session_->NewChannel();
    std::swap(channel_, spare_channel_);
  }

  // Sends the photons from `row` on, and returns how many. The rows of a request count from its first.
  std::uint64_t Request(std::uint64_t row, std::uint64_t most_photons, std::uint64_t first_id) {
    const Pending& pending = run_->pending;
    const std::size_t first = pending.IndexOf(row), beyond = first + kGenstepsAtOnce;
    const std::uint64_t end_row = std::min(
        row + most_photons, beyond < pending.gensteps.size() ? pending.gensteps[beyond].first_row : pending.photons);
    const std::size_t count = pending.IndexOf(end_row - 1) + 1 - first;
    Genstep* sent = channel_->Reserve<Genstep>(count);
    for (std::size_t i = 0; i < count; ++i) {
      sent[i] = pending.gensteps[first + i];
      const std::uint64_t start = std::max(sent[i].first_row, row);
      sent[i].first_row = start - row;
      sent[i].first_id = first_id + start;
    }
    channel_->Send(MergesHits() ? kMerge : kPropagate, count * sizeof(Genstep), end_row - row);
    return end_row - row;
  }

  void DeliverMergedHits() {
    if (!MergesHits()) return;
    std::size_t count = 0;
    if (std::exchange(has_merged_, false)) {
      channel_->Send(kCollect, 0);
      count = channel_->Receive().bytes / sizeof(MergedRow);
    }
    const MergedRow* rows = channel_->Reserve<MergedRow>(count);
    merged_.clear();
    for (const MergedRow* row = rows; row < rows + count; ++row) {
      const bool is_same = row > rows && row->place == row[-1].place;
      const G4VTouchable* touchable = is_same ? merged_.back().touchable : run_->places->Select(row->place).touchable();
      merged_.push_back({touchable, row->time, int(row->count)});
      if (recorder_) recorder_->NoteHit(*touchable, row->time, 0, row->count);
    }
    run_->plan->settings.merged_callback(merged_);
  }

  std::shared_ptr<Session> session_;
  std::unique_ptr<Channel> channel_, spare_channel_;
  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<RunState> run_;
  std::vector<MergedHit> merged_;
  G4ParticleDefinition* photon_ = G4OpticalPhoton::Definition();
  G4UserSteppingAction* stepping_action_ = nullptr;
  G4UserStackingAction* stacking_action_ = nullptr;
  bool has_merged_ = false, has_named_polarization_ = false;
};

}  // namespace photonbench::offload
