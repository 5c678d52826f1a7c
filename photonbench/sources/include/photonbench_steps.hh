// Writes the steps of a Geant4 application as the table from which photonbench makes their light:
//
//   #include "photonbench_steps.hh"
//
//   void MySteppingAction::UserSteppingAction(const G4Step* step) {
//     static photonbench::StepWriter writer("steps.csv");
//     writer.Write(*step);
//   }
//
// and then `photonbench run detector.gdml --source steps.csv`. The application needs no optical physics and no optical
// properties. One writer serves all threads. `photonbench.get_include()` returns the folder of this file.
#pragma once

#include <CLHEP/Units/SystemOfUnits.h>

#include <fstream>
#include <iostream>
#include <locale>
#include <mutex>
#include <sstream>
#include <string>

#include "G4EmSaturation.hh"
#include "G4Event.hh"
#include "G4EventManager.hh"
#include "G4Exception.hh"
#include "G4LossTableManager.hh"
#include "G4OpticalPhoton.hh"
#include "G4Step.hh"

namespace photonbench {

class StepWriter {
 public:
  explicit StepWriter(const std::string& path) : path_(path), file_(path) {
    file_ << "# photonbench steps, format 1\n"
          << "event,pdg,charge,x0,y0,z0,t0,x1,y1,z1,length,beta0,beta1,kinetic_energy,deposit,visible\n";
    Check();
  }

  // Geant4's error handling may be gone by now.
  ~StepWriter() {
    if (!file_.flush()) std::cerr << "photonbench: the end of " << path_ << " could not be written\n";
  }

  // Leaves out the steps that can give no light. For a smaller file, call it only in transparent volumes.
  void Write(const G4Step& step) {
    const G4ParticleDefinition* particle = step.GetTrack()->GetParticleDefinition();
    if (particle == G4OpticalPhoton::Definition()) return;
    if (particle->GetPDGCharge() == 0 && step.GetTotalEnergyDeposit() <= 0) return;
    const std::string row = Row(step, *particle);
    const std::lock_guard<std::mutex> lock(mutex_);
    file_ << row;
    Check();
  }

 private:
  static std::string Row(const G4Step& step, const G4ParticleDefinition& particle) {
    const G4StepPoint &before = *step.GetPreStepPoint(), &after = *step.GetPostStepPoint();
    const G4ThreeVector start = before.GetPosition() / CLHEP::mm, end = after.GetPosition() / CLHEP::mm;
    const G4double visible = G4LossTableManager::Instance()->EmSaturation()->VisibleEnergyDepositionAtAStep(&step);
    std::ostringstream row;
    row.imbue(std::locale::classic());
    row.precision(12);
    row << G4EventManager::GetEventManager()->GetConstCurrentEvent()->GetEventID() << ',' << particle.GetPDGEncoding();
    for (const G4double value :
         {particle.GetPDGCharge() / CLHEP::eplus, start.x(), start.y(), start.z(), before.GetGlobalTime() / CLHEP::ns,
          end.x(), end.y(), end.z(), step.GetStepLength() / CLHEP::mm, before.GetBeta(), after.GetBeta(),
          before.GetKineticEnergy() / CLHEP::MeV, step.GetTotalEnergyDeposit() / CLHEP::MeV, visible / CLHEP::MeV}) {
      row << ',' << value;
    }
    row << '\n';
    return row.str();
  }

  void Check() const {
    if (file_) return;
    const std::string message = path_ + " cannot be written. Check its folder, and the space on the disk.";
    G4Exception("photonbench::StepWriter", "photonbench", FatalException, message.c_str());
  }

  std::string path_;
  std::ofstream file_;
  std::mutex mutex_;
};

}  // namespace photonbench
