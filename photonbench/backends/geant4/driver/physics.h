// Geant4's six optical processes. Aligned, they differ from stock only in where their optical depths come from.
#pragma once

#include <vector>

#include "G4Electron.hh"
#include "G4Gamma.hh"
#include "G4Geantino.hh"
#include "G4OpAbsorption.hh"
#include "G4OpBoundaryProcess.hh"
#include "G4OpMieHG.hh"
#include "G4OpRayleigh.hh"
#include "G4OpticalPhoton.hh"
#include "G4Positron.hh"
#include "G4ProcessManager.hh"
#include "G4Proton.hh"
#include "G4VUserPhysicsList.hh"
#include "shifter.h"
#include "stream.h"

// A bulk process whose optical depth has its own slot in the stream.
template <class Stock, uint32_t kSlot>
class WithAddressedDepth : public Stock {
 public:
  using Stock::Stock;

  void ResetNumberOfInteractionLengthLeft() override {
    this->theInitialNumberOfInteractionLength = current_stream.optical_depth(kSlot);
    this->theNumberOfInteractionLengthLeft = this->theInitialNumberOfInteractionLength;
  }
};

// The stock process draws a depth after every step, and never uses it.
class BoundaryWithoutDepth : public G4OpBoundaryProcess {
 public:
  void ResetNumberOfInteractionLengthLeft() override {
    theInitialNumberOfInteractionLength = theNumberOfInteractionLengthLeft = 1;
  }

  // The library exports no symbol for this virtual method. No volume here has a sensitive detector to invoke.
  void SetInvokeSD(G4bool) override {}
};

class Physics : public G4VUserPhysicsList {
 public:
  // Once the materials are loaded.
  explicit Physics(bool aligned) : aligned_(aligned), emissions_{prepare_emissions(""), prepare_emissions("2")} {}

  // This thread's.
  static const G4OpBoundaryProcess& boundary() { return *boundary_; }

  void ConstructParticle() override {
    G4OpticalPhoton::Definition();
    // The run manager needs these for its production cuts.
    G4Geantino::Definition();
    G4Gamma::Definition();
    G4Electron::Definition();
    G4Positron::Definition();
    G4Proton::Definition();
  }

  // In the order of G4OpticalPhysics.
  void ConstructProcess() override {
    AddTransportation();
    add_bulk<G4OpAbsorption, 0>();
    add_bulk<G4OpRayleigh, 1>();
    add_bulk<G4OpMieHG, 2>();
    boundary_ = aligned_ ? new BoundaryWithoutDepth : new G4OpBoundaryProcess;
    add(boundary_);
    add_bulk<Shifter<G4OpWLS>, 3>(emissions_[0]);
    add_bulk<Shifter<G4OpWLS2>, 4>(emissions_[1]);
  }

 private:
  template <class Stock, uint32_t kSlot, class... Arguments>
  void add_bulk(const Arguments&... arguments) const {
    add(aligned_ ? new WithAddressedDepth<Stock, kSlot>(arguments...) : new Stock(arguments...));
  }

  static void add(G4VProcess* process) {
    G4OpticalPhoton::Definition()->GetProcessManager()->AddDiscreteProcess(process);
  }

  static inline thread_local G4OpBoundaryProcess* boundary_ = nullptr;
  const bool aligned_;
  const std::vector<Emission> emissions_[2];
};
