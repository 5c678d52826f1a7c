// Geant4's wavelength shifting, with the choices that photonbench makes for each material.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "G4OpWLS.hh"
#include "G4OpWLS2.hh"
#include "G4WLSTimeGeneratorProfileExponential.hh"

struct Emission {
  bool exponential_delay = false;
  std::optional<double> chance;  // of one photon, in place of a Poisson number
  double least_energy = 0;
};

// By Geant4's material index, for the properties whose names end in `suffix`. A yield that is a chance is taken out of
// its material, so that Geant4 emits one photon.
inline std::vector<Emission> prepare_emissions(const std::string& suffix) {
  std::vector<Emission> emissions;
  for (const G4Material* material : *G4Material::GetMaterialTable()) {
    Emission& emission = emissions.emplace_back();
    G4MaterialPropertiesTable* properties = material->GetMaterialPropertiesTable();
    const auto* spectrum = properties ? properties->GetProperty("WLSCOMPONENT" + suffix) : nullptr;
    if (!spectrum) continue;
    const auto constant = [&](const std::string& name) -> std::optional<double> {
      if (!properties->ConstPropertyExists(name + suffix)) return std::nullopt;
      return properties->GetConstProperty(name + suffix);
    };
    emission.least_energy = spectrum->Energy(0);
    emission.exponential_delay = constant("WLSEXPONENTIAL").value_or(0) != 0;
    if (constant("WLSATMOSTONE").value_or(0) != 0) emission.chance = constant("WLSMEANNUMBERPHOTONS");
    if (emission.chance) properties->RemoveConstProperty("WLSMEANNUMBERPHOTONS" + suffix);
  }
  return emissions;
}

template <class Stock>
class Shifter : public Stock {
 public:
  explicit Shifter(const std::vector<Emission>& emissions) : emissions_(emissions) {}

  G4VParticleChange* PostStepDoIt(const G4Track& track, const G4Step& step) override {
    const Emission& emission = emissions_[track.GetMaterial()->GetIndex()];
    // Below the spectrum stock Geant4 aborts the program.
    if (track.GetKineticEnergy() < emission.least_energy) return absorb(track, step);
    if (emission.chance && G4UniformRand() >= *emission.chance) return absorb(track, step);
    G4VWLSTimeGeneratorProfile* const stock_profile = this->WLSTimeGeneratorProfile;
    if (emission.exponential_delay) this->WLSTimeGeneratorProfile = &exponential_profile_;
    G4VParticleChange* change = Stock::PostStepDoIt(track, step);
    this->WLSTimeGeneratorProfile = stock_profile;
    return change;
  }

 private:
  G4VParticleChange* absorb(const G4Track& track, const G4Step& step) {
    this->aParticleChange.Initialize(track);
    this->aParticleChange.ProposeTrackStatus(fStopAndKill);
    return G4VDiscreteProcess::PostStepDoIt(track, step);
  }

  const std::vector<Emission>& emissions_;
  G4WLSTimeGeneratorProfileExponential exponential_profile_{"exponential"};
};
