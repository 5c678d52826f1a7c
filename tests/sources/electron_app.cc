// A small Geant4 application: electrons from the origin, with their steps written through our header.
// Usage: electron_app GDML EVENTS STEPS_FILE [HITS_FILE]. With a file for hits, Geant4 also flies the light itself.
#include <fstream>

#include "G4Electron.hh"
#include "G4EmStandardPhysics.hh"
#include "G4GDMLParser.hh"
#include "G4OpticalParameters.hh"
#include "G4OpticalPhysics.hh"
#include "G4ParticleGun.hh"
#include "G4ProcessTable.hh"
#include "G4RunManager.hh"
#include "G4UserSteppingAction.hh"
#include "G4VModularPhysicsList.hh"
#include "G4VProcess.hh"
#include "G4VUserDetectorConstruction.hh"
#include "G4VUserPrimaryGeneratorAction.hh"
#include "photonbench_steps.hh"

struct Detector : G4VUserDetectorConstruction {
  explicit Detector(const char* gdml) { parser.Read(gdml, false); }
  G4VPhysicalVolume* Construct() override {
    G4Material::GetMaterial("plastic")->GetIonisation()->SetBirksConstant(0.5 * CLHEP::mm / CLHEP::MeV);
    return parser.GetWorldVolume();
  }
  G4GDMLParser parser;
};

struct Gun : G4VUserPrimaryGeneratorAction {
  void GeneratePrimaries(G4Event* event) override {
    G4ParticleGun gun(G4Electron::Definition());
    gun.SetParticleEnergy(5 * CLHEP::MeV);
    gun.SetParticleMomentumDirection({0, 0, 1});
    gun.GeneratePrimaryVertex(event);
  }
};

// A photon that reaches the screen is a hit: event, whether it is Cherenkov light, time, energy in eV, position.
struct Stepping : G4UserSteppingAction {
  Stepping(const char* steps_file, const char* hits_file) : writer(steps_file), hits(hits_file) {}
  void UserSteppingAction(const G4Step* step) override {
    writer.Write(*step);
    const G4Track& track = *step->GetTrack();
    const G4VPhysicalVolume* next = step->GetPostStepPoint()->GetPhysicalVolume();
    if (track.GetDefinition() != G4OpticalPhoton::Definition() || !next || next->GetName() != "screen_pv") return;
    const G4ThreeVector at = track.GetPosition();
    hits << G4EventManager::GetEventManager()->GetConstCurrentEvent()->GetEventID() << ' '
         << (track.GetCreatorProcess()->GetProcessName() != "Scintillation") << ' ' << track.GetGlobalTime() << ' '
         << track.GetKineticEnergy() / CLHEP::eV << ' ' << at.x() << ' ' << at.y() << ' ' << at.z() << '\n';
  }
  photonbench::StepWriter writer;
  std::ofstream hits;
};

int main(int count, char** arguments) {
  const bool with_light = count > 4;
  G4RunManager run;
  auto* physics = new G4VModularPhysicsList;
  physics->RegisterPhysics(new G4EmStandardPhysics(0));
  if (with_light) physics->RegisterPhysics(new G4OpticalPhysics(0));
  G4OpticalParameters::Instance()->SetScintFiniteRiseTime(true);
  run.SetUserInitialization(new Detector(arguments[1]));
  run.SetUserInitialization(physics);
  run.SetUserAction(new Gun);
  run.SetUserAction(new Stepping(arguments[3], with_light ? arguments[4] : ""));
  run.Initialize();
  // G4OpticalPhysics lets photons scintillate too. That runs after a refraction, and restores the old medium's speed.
  if (with_light)
    G4ProcessTable::GetProcessTable()->SetProcessActivation("Scintillation", G4OpticalPhoton::Definition(), false);
  run.BeamOn(std::stoi(arguments[2]));
}
